import { openWorker } from '../../../workers/main.ts';
import type { Environment } from '../../config/environment.ts';
import { loadSetup } from '../../config/setup.ts';
import { newId } from '../../jobs/ids.ts';

/** When `serve` is killed, its jobs should go on elsewhere about as soon as after any other crash. */
const ORPHAN_GRACE_SECONDS = 8;

/** `sluice worker`. Under `serve` it is given its id, and says when it is ready. */
export async function worker(environment: Environment, stopped: Promise<void>, id = newId('worker')): Promise<void> {
  const setup = loadSetup(environment);
  // Under `serve`, that has said them.
  if (!process.send) for (const warning of setup.config.warnings) setup.log.warn(warning);
  const running = await openWorker(setup, id);
  process.send?.('ready', () => {});
  await stopped;
  const graceSeconds = Math.min(
    setup.config.shutdown_grace_seconds,
    process.connected === false ? ORPHAN_GRACE_SECONDS : Infinity,
  );
  setup.log.info({ worker: id, grace_seconds: graceSeconds }, 'Worker stopping: handing jobs back');
  await running.stop(graceSeconds * 1000);
}
