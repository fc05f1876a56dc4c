import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { withBundling } from './bundle.ts';
import { type ClientKeys, createClientKeys } from './client-keys.ts';
import { createConnection, type RedisAddress, whenReady } from './connection.ts';
import { type Calls, createCalls } from './gate/calls.ts';
import { createLimits, type Limits } from './gate/limits.ts';
import { type Attempts, createAttempts } from './jobs/attempts.ts';
import { type Batches, createBatches } from './jobs/batches.ts';
import { type BranchChecks, createBranchChecks } from './jobs/branch-checks.ts';
import { createDeadLetters, type DeadLetters } from './jobs/dead-letters.ts';
import { createJobs, type Jobs } from './jobs/jobs.ts';
import { createLandings, type Landings } from './jobs/landings.ts';
import { createMaintenance, type Maintenance } from './jobs/maintenance.ts';
import { createJobQueue, type JobQueue } from './jobs/queue.ts';
import { createFollowUp, withFollowUp } from './jobs/queue-changes.ts';
import { createRelatedJobs, type RelatedJobs } from './jobs/related-jobs.ts';
import { createSchedules, type Schedules } from './jobs/schedules.ts';
import { createSubmissions, type Submissions } from './jobs/submissions.ts';
import { createSyncs, type Syncs } from './jobs/syncs.ts';
import { createWorkers, type Workers } from './jobs/workers.ts';
import { createNotifications, type Notifications } from './notifications.ts';
import { createPublications, type Publications } from './publications.ts';
import { checkRedisConfig } from './redis-config.ts';
import { createScripts, retryOnOutage } from './scripts.ts';
import { createSignInCodes, type SignInCodes } from './sign-in-codes.ts';
import { createEvents, type Events } from './views/events.ts';
import { createHistory, type History } from './views/history.ts';
import { createReports, type Reports } from './views/report.ts';
import { createStoppedWork, type StoppedWork } from './views/stopped-work.ts';
import { createTimelines, type Timelines } from './views/timelines.ts';

/** Gives access to everything that Sluice keeps in Redis. */
export interface Store {
  submissions: Submissions;
  jobs: Jobs;
  batches: Batches;
  deadLetters: DeadLetters;
  schedules: Schedules;
  reports: Reports;
  timelines: Timelines;
  history: History;
  stoppedWork: StoppedWork;
  signInCodes: SignInCodes;
  clientKeys: ClientKeys;
  attempts: Attempts;
  relatedJobs: RelatedJobs;
  landings: Landings;
  syncs: Syncs;
  publications: Publications;
  branchChecks: BranchChecks;
  calls: Calls;
  limits: Limits;
  workers: Workers;
  queue: JobQueue;
  events: Events;
  notifications: Notifications;
  maintenance: Maintenance;
  /** Lists the settings of this Redis that are risky but allowed. */
  warnings: string[];
  ping(): Promise<unknown>;
  close(): Promise<void>;
}

export interface StoreOptions {
  address: RedisAddress;
  /** If true, commands wait out an outage, as a worker's must. If false, they fail at once, as the API's must. */
  waitsForRedis: boolean;
  /** Tells the user what to do if there is no Redis at that address. */
  hint: string;
  log: Logger;
}

export async function openStore({ address, waitsForRedis, hint, log }: StoreOptions): Promise<Store> {
  const redis = createConnection(address, { waitsForRedis });
  const connections = [redis];
  const disconnect = (): void =>
    connections.forEach((connection) => connection.removeAllListeners('reconnecting').disconnect());
  const connect = (): Redis => {
    const connection = createConnection(address, { waitsForRedis: true });
    connections.push(connection);
    return connection;
  };

  const warnings = await whenReady(redis, address, hint)
    .then(() => checkRedisConfig(redis, address))
    .catch((error: unknown) => {
      disconnect();
      throw error;
    });
  reportOutages(redis, address.label, log);

  const queue = createJobQueue(connect, log);
  const run = withBundling(waitsForRedis ? retryOnOutage(createScripts(redis), redis) : createScripts(redis), redis);
  const followUp = createFollowUp(run, queue, log);
  const context = { redis, run, change: withFollowUp(run, followUp), followUp, queue, connect, log };
  const jobs = createJobs(context);
  const batches = createBatches(context);
  const attempts = createAttempts(context, jobs);
  return {
    submissions: createSubmissions(context, jobs, batches),
    jobs,
    batches,
    deadLetters: createDeadLetters(context),
    schedules: createSchedules(context),
    reports: createReports(context),
    timelines: createTimelines(context),
    history: createHistory(context),
    stoppedWork: createStoppedWork(context),
    signInCodes: createSignInCodes(context),
    clientKeys: createClientKeys(context),
    attempts,
    relatedJobs: createRelatedJobs(context),
    landings: createLandings(context),
    syncs: createSyncs(context),
    publications: createPublications(context),
    branchChecks: createBranchChecks(context),
    calls: createCalls(context),
    limits: createLimits(context),
    workers: createWorkers(context, attempts),
    queue,
    events: createEvents(context),
    notifications: createNotifications(context),
    maintenance: createMaintenance(context),
    warnings,
    ping: () => redis.ping(),
    close: () => queue.close().finally(disconnect),
  };
}

function reportOutages(redis: Redis, label: string, log: Logger): void {
  redis.once('reconnecting', () => {
    log.warn({ redis: label }, 'Lost the connection to Redis');
    redis.once('ready', () => {
      log.info({ redis: label }, 'Redis is back');
      reportOutages(redis, label, log);
    });
  });
}
