import { retentionMs } from '../src/config/config.ts';
import { fleetLimitsOf } from '../src/config/fleet.ts';
import type { Setup } from '../src/config/setup.ts';
import { openGate } from '../src/gate/gate.ts';
import { redisOf } from '../src/store/address.ts';
import { openStore } from '../src/store/store.ts';
import { shellsOf, UNPROTECTED, workspacesOf } from '../src/workspace/local.ts';
import { startChores } from './chores/chore.ts';
import { fleetChores } from './chores/fleet.ts';
import { sweepDisk } from './chores/sweep-disk.ts';
import { wakeRooms } from './chores/wake-rooms.ts';
import { Lander } from './lander.ts';
import { startWorker } from './worker.ts';

/** Builds a worker from the set-up, starts it, and returns how to stop it. */
export async function openWorker(setup: Setup, id: string): Promise<{ stop(): Promise<void> }> {
  const { environment, config, redact } = setup;
  const log = setup.log.child({ worker: id });
  const shells = await shellsOf(setup);
  const workspaces = workspacesOf(setup);
  const store = await openStore({ ...redisOf(environment), patient: true, log });
  await store.limits.publishIfAbsent(fleetLimitsOf(config));
  const gate = await openGate({ config, calls: store.calls, worker: id, env: environment.variables, log });

  if (!shells.sandbox.active) log.warn(`${UNPROTECTED} ${shells.sandbox.why}`);
  for (const worry of store.worries) log.warn(worry);
  for (const { name, api_key_env, key } of config.providers.values()) {
    if (api_key_env && !key) log.warn(`${api_key_env} is not set, so provider "${name}" will be called without a key.`);
  }

  const lander = new Lander(store.landings, workspaces);
  const worker = await startWorker(id, store, { agents: config.agents, gate, workspaces, shells, lander, redact, log });
  const stopped = new AbortController();
  startChores(
    [...fleetChores(store, config), wakeRooms(store), sweepDisk([shells, workspaces], retentionMs(config))],
    log,
    stopped.signal,
  );
  log.info('Worker ready');

  return {
    async stop() {
      stopped.abort();
      await worker.stop(config.shutdown_grace_seconds * 1000);
      await Promise.all([gate.close(), store.close()]);
    },
  };
}
