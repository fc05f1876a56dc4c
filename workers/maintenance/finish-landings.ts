import type { Landings } from '../../src/store/jobs/landings.ts';
import { type Branches, PushInDoubt } from '../../src/workspace/branches.ts';
import type { MaintenanceTask } from './task.ts';

const ABANDONED_AFTER_MS = 15_000;

/** Pushes commits that were recorded but never pushed. A job's next attempt pushes its own, but a revert has no next attempt. */
export const finishLandings = (landings: Landings, branches: Branches): MaintenanceTask => ({
  name: 'finish-landings',
  intervalMs: 5000,
  async run() {
    for (const target of await landings.neglected(ABANDONED_AFTER_MS)) {
      await branches
        .serialize(target, () => branches.pushPending(target))
        .catch((error: unknown) => {
          if (!(error instanceof PushInDoubt)) throw error;
        });
    }
  },
});
