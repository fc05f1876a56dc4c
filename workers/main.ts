import { retentionMs } from '../src/config/config.ts';
import { fleetLimitsOf } from '../src/config/fleet.ts';
import { assertValidSecrets } from '../src/config/providers.ts';
import type { Setup } from '../src/config/setup.ts';
import { openGate } from '../src/gate/gate.ts';
import { Gateway } from '../src/gate/gateway/gateway.ts';
import { setupCacheOf } from '../src/setup-cache/setup-cache.ts';
import { redisOf } from '../src/store/address.ts';
import { openStore } from '../src/store/store.ts';
import { Branches } from '../src/workspace/branches.ts';
import { isDiskFull } from '../src/workspace/disk-space.ts';
import { NO_SANDBOX_WARNING, shellsOf, workspacesOf } from '../src/workspace/local.ts';
import { BranchChecker } from './branch-check/branch-checker.ts';
import { checkBranches } from './maintenance/check-branches.ts';
import { finishLandings } from './maintenance/finish-landings.ts';
import { fleetTasks } from './maintenance/fleet.ts';
import { releaseWaitQueues } from './maintenance/release-wait-queues.ts';
import { sweepDisk } from './maintenance/sweep-disk.ts';
import { startMaintenance } from './maintenance/task.ts';
import { watchDisk } from './maintenance/watch-disk.ts';
import { startWorker, type Worker } from './worker.ts';

/** Builds a worker from the configuration, and starts it with its maintenance tasks. */
export async function openWorker(setup: Setup, id: string): Promise<Pick<Worker, 'stop'>> {
  const { environment, config, redact } = setup;
  const log = setup.log.child({ worker: id });
  assertValidSecrets(config.providers);
  const shells = await shellsOf(setup);
  const workspaces = workspacesOf(setup);
  const setupCache = setupCacheOf({ ...setup, log });
  const store = await openStore({ ...redisOf(environment), waitsForRedis: true, log });
  await store.limits.publishIfAbsent(fleetLimitsOf(config));
  const gate = await openGate({ config, calls: store.calls, worker: id, env: environment.variables, log });

  if (!shells.sandbox.active) log.warn(`${NO_SANDBOX_WARNING} ${shells.sandbox.reason}`);
  for (const warning of store.warnings) log.warn(warning);
  for (const { name, api_key_env, key } of config.providers.values()) {
    if (api_key_env && !key)
      log.warn(`Provider "${name}" will be called without a key: the variable that its api_key_env names is not set.`);
  }

  const { jobs, relatedJobs, landings, syncs } = store;
  const gateway = new Gateway(gate, redact);
  const branches = new Branches(landings, workspaces);
  const branchChecker = new BranchChecker({ ...store, workspaces, branches, redact });
  const isFull = (): Promise<boolean> => isDiskFull(environment.dataDir);
  const worker = await startWorker(id, store, {
    config,
    gate,
    gateway,
    jobs,
    relatedJobs,
    landings,
    syncs,
    branches,
    branchChecker,
    workspaces,
    shells,
    setupCache,
    isDiskFull: isFull,
    redact,
    log,
  });
  const stopped = new AbortController();
  startMaintenance(
    [
      ...fleetTasks(store, config),
      releaseWaitQueues(store),
      finishLandings(landings, branches),
      checkBranches(store.branchChecks, { branchChecker, isDiskFull: isFull, log }),
      sweepDisk([shells, workspaces, setupCache], retentionMs(config)),
      watchDisk(isFull, worker, log),
    ],
    log,
    stopped.signal,
  );
  log.info('Worker ready');

  return {
    async stop(graceMs) {
      stopped.abort();
      await worker.stop(graceMs);
      gateway.close();
      await Promise.all([gate.close(), store.close()]);
    },
  };
}
