import type { Landings } from '../../src/store/jobs/landings.ts';
import { type Branches, PushInDoubt } from '../../src/workspace/branches.ts';
import type { MaintenanceTask } from './task.ts';

const NEGLECTED_AFTER_MS = 15_000;

/** Pushes commits that were proposed and then left. A job comes back for its own, but nobody does for a revert. */
export const finishLandings = (landings: Landings, branches: Branches): MaintenanceTask => ({
  name: 'finish-landings',
  everyMs: 5000,
  async run() {
    for (const target of await landings.neglected(NEGLECTED_AFTER_MS)) {
      await branches
        .serialize(target, () => branches.clear(target))
        .catch((error: unknown) => {
          if (!(error instanceof PushInDoubt)) throw error;
        });
    }
  },
});
