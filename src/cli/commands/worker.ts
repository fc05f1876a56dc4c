import { openWorker } from '../../../workers/main.ts';
import type { Environment } from '../../config/environment.ts';
import { loadSetup } from '../../config/setup.ts';
import { sendHeartbeats } from '../../daemon/heartbeat.ts';
import { newId } from '../../jobs/ids.ts';

/** The shutdown grace if `serve` was killed. It is short so that jobs resume elsewhere as soon as after any other crash. */
const ORPHAN_GRACE_SECONDS = 8;

/** `sluice worker`. Under `serve`, the supervisor assigns the id and waits for a "ready" message. */
export async function worker(environment: Environment, stopped: Promise<void>, id = newId('worker')): Promise<void> {
  sendHeartbeats();
  const setup = loadSetup(environment);
  // Under `serve`, the daemon has already logged these warnings.
  if (!process.send) for (const warning of setup.config.warnings) setup.log.warn(warning);
  const running = await openWorker(setup, id);
  process.send?.('ready', () => {});
  await stopped;
  const graceSeconds = Math.min(
    setup.config.shutdown_grace_seconds,
    process.connected === false ? ORPHAN_GRACE_SECONDS : Infinity,
  );
  setup.log.info({ worker: id, grace_seconds: graceSeconds }, 'Worker stopping: requeuing its jobs');
  await running.stop(graceSeconds * 1000);
}
