import type { Logger } from 'pino';
import type { Worker } from '../worker.ts';
import type { MaintenanceTask } from './task.ts';

/** A worker whose disk is full fails jobs faster than the others finish them, and so would be given nearly all. */
export function watchDisk(isDiskFull: () => Promise<boolean>, worker: Worker, log: Logger): MaintenanceTask {
  let wasFull = false;
  return {
    name: 'watch-disk',
    everyMs: 500,
    async run() {
      const isFull = await isDiskFull();
      if (isFull === wasFull) return;
      wasFull = isFull;
      await worker.takeJobs(!isFull);
      if (isFull) log.error('The disk of the data directory is full. This worker takes no jobs until there is room');
      else log.info('The disk has room again');
    },
  };
}
