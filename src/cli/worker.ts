import { openWorker } from '../../workers/main.ts';
import type { Environment } from '../config/environment.ts';
import { loadSetup } from '../config/setup.ts';
import { newId } from '../jobs/ids.ts';

/** `sluice worker`. Under `serve` it is given its id, and says when it is ready. */
export async function worker(environment: Environment, stopped: Promise<void>, id = newId('worker')): Promise<void> {
  const setup = loadSetup(environment);
  const running = await openWorker(setup, id);
  process.send?.('ready', () => {});
  await stopped;
  setup.log.info(
    { worker: id, grace_seconds: setup.config.shutdown_grace_seconds },
    'Worker stopping: handing jobs back',
  );
  await running.stop();
}
