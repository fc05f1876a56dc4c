import type { Chore } from './chore.ts';

interface Sweepable {
  sweep(unusedMs: number): Promise<void>;
}

/** Removes what dead workers left on this machine, and mirrors that are no longer used. In order: processes, then files. */
export const sweepDisk = (places: Sweepable[], retentionMs: number): Chore => ({
  name: 'sweep-disk',
  everyMs: 60_000,
  async run() {
    for (const place of places) await place.sweep(retentionMs);
  },
});
