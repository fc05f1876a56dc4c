import type { AddressInfo } from 'node:net';
import { compactLog } from '../../workers/maintenance/compact-log.ts';
import { fleetTasks } from '../../workers/maintenance/fleet.ts';
import { runSchedules } from '../../workers/maintenance/run-schedules.ts';
import { sweepDisk } from '../../workers/maintenance/sweep-disk.ts';
import { startMaintenance } from '../../workers/maintenance/task.ts';
import { buildApp } from '../api/app.ts';
import type { App } from '../api/context.ts';
import { createSignIn } from '../api/sign-in.ts';
import { banner } from '../cli/format/banner.ts';
import { retentionMs } from '../config/config.ts';
import { type Environment, urlOf } from '../config/environment.ts';
import { fleetLimitsOf } from '../config/fleet.ts';
import { loadSetup } from '../config/setup.ts';
import { SetupError } from '../config/setup-error.ts';
import { apiToken } from '../config/token.ts';
import { Scheduler } from '../planning/scheduler.ts';
import { lockDataDir } from '../redis-server/lock.ts';
import { startEmbeddedRedis } from '../redis-server/server.ts';
import { redisOf } from '../store/address.ts';
import { openStore } from '../store/store.ts';
import { Branches } from '../workspace/branches.ts';
import { workspacesOf } from '../workspace/local.ts';
import { supervise } from './supervisor.ts';

/** Requests that are under way when the API closes get this long. */
const REQUEST_GRACE_MS = 2000;

/** `sluice serve`. Each part is stopped in the reverse order of starting, so workers still have Redis as they leave. */
export async function serve(environment: Environment, stopped: Promise<void>, workers: number): Promise<void> {
  const token = apiToken(environment);
  const setup = loadSetup(environment);
  const { config, log } = setup;
  for (const warning of config.warnings) log.warn(warning);
  const undo: (() => unknown)[] = [];
  try {
    const lock = await lockDataDir(environment.dataDir);
    undo.push(() => lock.release());
    if (!environment.redisUrl) {
      const redis = await startEmbeddedRedis({ dataDir: environment.dataDir, env: environment.variables, log });
      undo.push(() => redis.stop());
    }

    const store = await openStore({ ...redisOf(environment), patient: false, log });
    undo.push(() => store.close());
    // Otherwise each worker says so.
    if (workers === 0) for (const worry of store.warnings) log.warn(worry);

    const workspaces = workspacesOf(setup);
    const context = { config, store, workspaces, branches: new Branches(store.landings, workspaces) };
    const app = await buildApp(context, token, log);
    undo.push(() => close(app));
    await store.limits.publish(fleetLimitsOf(config));
    const url = await listen(app, environment);

    // A Redis that is full must not keep the daemon from starting.
    const code = await createSignIn(token, store.signInCodes)
      .issueCode()
      .catch(() => undefined);

    const tasks = new AbortController();
    startMaintenance(
      [
        ...fleetTasks(store, config),
        runSchedules(new Scheduler(context, log)),
        sweepDisk([workspaces], retentionMs(config)),
        ...(environment.redisUrl ? [] : [compactLog(store, retentionMs(config))]),
      ],
      log,
      tasks.signal,
    );
    const supervisor = supervise({ count: workers, reap: (worker) => store.workers.reap(worker), log });
    undo.push(() => {
      tasks.abort();
      return supervisor.stop(config.shutdown_grace_seconds * 1000);
    });

    await Promise.race([supervisor.ready.then(() => console.log(banner(setup, url, workers, code))), stopped]);
    await stopped;
    log.info({ grace_seconds: config.shutdown_grace_seconds }, 'Stopping');
  } finally {
    for (const step of undo.reverse()) await step();
  }
}

async function listen(app: App, { host, port }: Environment): Promise<string> {
  try {
    await app.listen({ host, port, listenTextResolver: (address) => `Listening on ${address}` });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'EADDRINUSE')
      throw new SetupError(`Port ${port} is in use. Stop what has it, or set SLUICE_PORT to another.`);
    throw new SetupError(`Cannot listen on ${host}, port ${port} (${message}). Check SLUICE_HOST and SLUICE_PORT.`);
  }
  return urlOf(host, (app.server.address() as AddressInfo).port);
}

async function close(app: App): Promise<void> {
  const overdue = setTimeout(() => app.server.closeAllConnections(), REQUEST_GRACE_MS);
  await app.close();
  clearTimeout(overdue);
}
