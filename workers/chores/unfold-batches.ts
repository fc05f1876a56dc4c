import type { Store } from '../../src/store/store.ts';
import type { Chore } from './chore.ts';

/** Finishes taking in, or cancelling, a batch that is huge, or whose API process died half-way. */
export const unfoldBatches = ({ batches }: Store): Chore => ({
  name: 'unfold-batches',
  everyMs: 2000,
  async run() {
    for (const id of await batches.unfolding()) await batches.unfold(id);
  },
});
