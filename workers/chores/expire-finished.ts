import type { Store } from '../../src/store/store.ts';
import type { Chore } from './chore.ts';

/** Deletes finished jobs and batches, and old events. Dead jobs never expire. */
export const expireFinished = ({ upkeep }: Store, retentionMs: number): Chore => ({
  name: 'expire-finished',
  everyMs: Math.max(500, Math.min(60_000, retentionMs / 2)),
  async run() {
    while (await upkeep.expire(retentionMs));
  },
});
