import type { MaintenanceTask } from './task.ts';

interface Sweepable {
  sweep(unusedMs: number): Promise<void>;
}

/**
 * Removes what dead workers left on this machine, and mirrors and results of `setup` that are no longer used.
 * `places` are swept in order, so that processes end before their files are removed.
 */
export const sweepDisk = (places: Sweepable[], retentionMs: number): MaintenanceTask => ({
  name: 'sweep-disk',
  intervalMs: Math.max(1000, Math.min(60_000, retentionMs / 2)),
  async run() {
    for (const place of places) await place.sweep(retentionMs);
  },
});
