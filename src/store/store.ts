import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { type Attempts, createAttempts } from './attempts.ts';
import { type Batches, createBatches } from './batches.ts';
import { bundling } from './bundle.ts';
import { type Calls, createCalls } from './calls.ts';
import { createFollowUp, following } from './changes.ts';
import { createConnection, type RedisAddress, whenReady } from './connection.ts';
import { createDeadLetters, type DeadLetters } from './dead-letters.ts';
import { createEvents, type Events } from './events.ts';
import { createFamily, type Family } from './family.ts';
import { checkFitness } from './fitness.ts';
import { createHistory, type History } from './history.ts';
import { createIntake, type Intake } from './intake.ts';
import { createJobs, type Jobs } from './jobs.ts';
import { createLandings, type Landings } from './landings.ts';
import { createLimits, type Limits } from './limits.ts';
import { createReports, type Reports } from './report.ts';
import { createSchedules, type Schedules } from './schedules.ts';
import { createScripts, patiently } from './scripts.ts';
import { createSignInCodes, type SignInCodes } from './sign-in-codes.ts';
import { createTickets, type Tickets } from './tickets.ts';
import { createTimelines, type Timelines } from './timelines.ts';
import { createUpkeep, type Upkeep } from './upkeep.ts';
import { createWorkers, type Workers } from './workers.ts';

/** Everything in Redis. */
export interface Store {
  intake: Intake;
  jobs: Jobs;
  batches: Batches;
  deadLetters: DeadLetters;
  schedules: Schedules;
  reports: Reports;
  timelines: Timelines;
  history: History;
  signInCodes: SignInCodes;
  attempts: Attempts;
  family: Family;
  landings: Landings;
  calls: Calls;
  limits: Limits;
  workers: Workers;
  tickets: Tickets;
  events: Events;
  upkeep: Upkeep;
  /** What is unwise about this Redis, short of refusing it. */
  worries: string[];
  ping(): Promise<unknown>;
  close(): Promise<void>;
}

export interface StoreOptions {
  address: RedisAddress;
  /** Whether commands wait out an outage, as a worker's must, or fail at once, as the API's must. */
  patient: boolean;
  /** What to do if there is no Redis at that address. */
  mend: string;
  log: Logger;
}

export async function openStore({ address, patient, mend, log }: StoreOptions): Promise<Store> {
  const redis = createConnection(address, { patient });
  const connections = [redis];
  const disconnect = (): void =>
    connections.forEach((connection) => connection.removeAllListeners('reconnecting').disconnect());
  const connect = (): Redis => {
    const connection = createConnection(address, { patient: true });
    connections.push(connection);
    return connection;
  };

  const worries = await whenReady(redis, address, mend)
    .then(() => checkFitness(redis, address))
    .catch((error: unknown) => {
      disconnect();
      throw error;
    });
  reportOutages(redis, address.label, log);

  const tickets = createTickets(connect, log);
  const run = bundling(patient ? patiently(createScripts(redis), redis) : createScripts(redis), redis);
  const followUp = createFollowUp(run, tickets, log);
  const context = { redis, run, change: following(run, followUp), followUp, tickets, connect, log };
  const jobs = createJobs(context);
  const batches = createBatches(context);
  const attempts = createAttempts(context, jobs);
  return {
    intake: createIntake(context, jobs, batches),
    jobs,
    batches,
    deadLetters: createDeadLetters(context),
    schedules: createSchedules(context),
    reports: createReports(context),
    timelines: createTimelines(context),
    history: createHistory(context),
    signInCodes: createSignInCodes(context),
    attempts,
    family: createFamily(context),
    landings: createLandings(context),
    calls: createCalls(context),
    limits: createLimits(context),
    workers: createWorkers(context, attempts),
    tickets,
    events: createEvents(context),
    upkeep: createUpkeep(context),
    worries,
    ping: () => redis.ping(),
    close: () => tickets.close().finally(disconnect),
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
