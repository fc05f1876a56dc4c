import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import { BranchChecker } from '../../workers/branch-check/branch-checker.ts';
import { checkBranches } from '../../workers/maintenance/check-branches.ts';
import { compactLog } from '../../workers/maintenance/compact-log.ts';
import { fleetTasks } from '../../workers/maintenance/fleet.ts';
import { runPublications } from '../../workers/maintenance/run-publications.ts';
import { runSchedules } from '../../workers/maintenance/run-schedules.ts';
import { sendNotifications } from '../../workers/maintenance/send-notifications.ts';
import { sweepDisk } from '../../workers/maintenance/sweep-disk.ts';
import { startMaintenance } from '../../workers/maintenance/task.ts';
import { SandboxedSelectorCommands } from '../../workers/selector-commands.ts';
import { buildApp } from '../api/app.ts';
import type { App } from '../api/context.ts';
import { createSignIn, type SignInCode } from '../api/sign-in.ts';
import { retentionMs } from '../config/config.ts';
import { type Environment, urlOf } from '../config/environment.ts';
import { fleetLimitsOf } from '../config/fleet.ts';
import { loadSetup, type Setup } from '../config/setup.ts';
import { SetupError } from '../config/setup-error.ts';
import { apiToken } from '../config/token.ts';
import { ClientGateway } from '../gate/gateway/client-gateway.ts';
import { Notifier } from '../notify/notifier.ts';
import { Scheduler } from '../planning/scheduler.ts';
import { Publisher } from '../publishing/publisher.ts';
import { lockDataDir } from '../redis-server/lock.ts';
import { startEmbeddedRedis } from '../redis-server/server.ts';
import { redisOf } from '../store/address.ts';
import { isOutage } from '../store/connection.ts';
import { openStore } from '../store/store.ts';
import { Branches } from '../workspace/branches.ts';
import { isDiskFull } from '../workspace/disk-space.ts';
import { workspacesOf } from '../workspace/local.ts';
import { supervise } from './supervisor.ts';

/** How long requests in flight may take to finish when the API closes. */
const REQUEST_GRACE_MS = 2000;
/** The API checks branches so that a batch can end with no worker. Workers look more often, as they have its commits. */
const BRANCH_CHECK_MS = 2000;

export interface DaemonOptions {
  workers: number;
  /** The daemon shuts down when this resolves. */
  stopped: Promise<void>;
  /** Called once the API is listening and every worker is ready. */
  onReady: (daemon: DaemonInfo) => void;
  /** Replaces the log on standard error. Worker processes keep their own. */
  log?: Logger;
}

export interface DaemonInfo {
  setup: Setup;
  url: string;
  workers: number;
  /** Undefined if Redis could not store a code. */
  signInCode: SignInCode | undefined;
}

/** Runs Redis, the API, maintenance and the workers. They stop in reverse order, so workers still have Redis as they exit. */
export async function runDaemon(environment: Environment, options: DaemonOptions): Promise<void> {
  const token = apiToken(environment);
  const setup = loadSetup(environment);
  const { config } = setup;
  const { workers, stopped, onReady, log = setup.log } = options;
  for (const warning of config.warnings) log.warn(warning);
  const cleanups: (() => unknown)[] = [];
  try {
    const lock = await lockDataDir(environment.dataDir);
    cleanups.push(() => lock.release());
    if (!environment.redisUrl) {
      const redis = await startEmbeddedRedis({ dataDir: environment.dataDir, env: environment.variables, log });
      cleanups.push(() => redis.stop());
    }

    const store = await openStore({ ...redisOf(environment), waitsForRedis: false, log });
    cleanups.push(() => store.close());
    // Workers log these warnings themselves.
    if (workers === 0) for (const warning of store.warnings) log.warn(warning);

    const notifiers = config.receivers.map((receiver) => new Notifier(receiver, store, environment.variables, log));
    cleanups.push(() => Promise.all(notifiers.map((notifier) => notifier.close())));
    // If Redis is full, each notifier subscribes once there is room again.
    await store.notifications.subscribe(config.receivers).catch((error: unknown) => {
      if (!isOutage(error)) throw error;
    });

    const workspaces = workspacesOf(setup);
    const selectorCommands = new SandboxedSelectorCommands(setup, workspaces);
    cleanups.push(() => selectorCommands.close());
    const branches = new Branches(store.landings, workspaces);
    const branchChecker = new BranchChecker({ ...store, workspaces, branches, redact: setup.redact });
    const publisher = new Publisher({
      config,
      store,
      workspaces,
      env: environment.variables,
      redact: setup.redact,
      log,
    });
    cleanups.push(() => publisher.stop());
    const clientGateway = new ClientGateway({
      config,
      clientKeys: store.clientKeys,
      openStore: () => openStore({ ...redisOf(environment), waitsForRedis: true, log }),
      env: environment.variables,
      redact: setup.redact,
      log,
    });
    cleanups.push(() => clientGateway.close());
    const context = { config, store, workspaces, selectorCommands, branches, branchChecker, publisher, clientGateway };
    const app = await buildApp(context, token, log);
    cleanups.push(() => close(app));
    await store.limits.publish(fleetLimitsOf(config));
    const url = await listen(app, environment);

    // A full Redis must not prevent the daemon from starting.
    const signInCode = await createSignIn(token, store.signInCodes)
      .issueCode()
      .catch(() => undefined);

    const isFull = (): Promise<boolean> => isDiskFull(environment.dataDir);
    const tasks = new AbortController();
    startMaintenance(
      [
        ...fleetTasks(store, config),
        runSchedules(new Scheduler(context, log)),
        runPublications(publisher),
        ...notifiers.map(sendNotifications),
        {
          ...checkBranches(store.branchChecks, { branchChecker, isDiskFull: isFull, log }),
          intervalMs: BRANCH_CHECK_MS,
        },
        sweepDisk([workspaces], retentionMs(config)),
        ...(environment.redisUrl ? [] : [compactLog(store, retentionMs(config))]),
      ],
      log,
      tasks.signal,
    );
    const supervisor = supervise({ count: workers, reap: (worker) => store.workers.reap(worker), log });
    cleanups.push(() => {
      tasks.abort();
      return supervisor.stop(config.shutdown_grace_seconds * 1000);
    });

    await Promise.race([supervisor.ready.then(() => onReady({ setup, url, workers, signInCode })), stopped]);
    await stopped;
    log.info({ grace_seconds: config.shutdown_grace_seconds }, 'Stopping');
  } finally {
    for (const step of cleanups.reverse()) await step();
  }
}

async function listen(app: App, { host, port }: Environment): Promise<string> {
  try {
    await app.listen({ host, port, listenTextResolver: (address) => `Listening on ${address}` });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'EADDRINUSE')
      throw new SetupError(
        `Port ${port} is in use. Stop the process that uses it, or set SLUICE_PORT to another port.`,
      );
    throw new SetupError(`Cannot listen on ${host}, port ${port} (${message}). Check SLUICE_HOST and SLUICE_PORT.`);
  }
  return urlOf(host, (app.server.address() as AddressInfo).port);
}

async function close(app: App): Promise<void> {
  const timer = setTimeout(() => app.server.closeAllConnections(), REQUEST_GRACE_MS);
  await app.close();
  clearTimeout(timer);
}
