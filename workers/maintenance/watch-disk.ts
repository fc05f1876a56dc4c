import type { Logger } from 'pino';
import type { Worker } from '../worker.ts';
import type { MaintenanceTask } from './task.ts';

/** Pauses a worker while its disk is full. It would fail jobs faster than other workers finish them, and so take nearly all. */
export function watchDisk(isDiskFull: () => Promise<boolean>, worker: Worker, log: Logger): MaintenanceTask {
  let wasFull = false;
  return {
    name: 'watch-disk',
    intervalMs: 500,
    async run() {
      const isFull = await isDiskFull();
      if (isFull === wasFull) return;
      wasFull = isFull;
      await worker.setTakingJobs(!isFull);
      if (isFull) log.error('The disk of the data directory is full. This worker takes no jobs until space is freed');
      else log.info('The disk has free space again');
    },
  };
}
