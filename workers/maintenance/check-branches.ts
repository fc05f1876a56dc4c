import type { Logger } from 'pino';
import type { BranchChecks } from '../../src/store/jobs/branch-checks.ts';
import type { BranchChecker } from '../branch-check/branch-checker.ts';
import type { MaintenanceTask } from './task.ts';

/** Starts the branch checks that are due. It does not wait for them, so that a slow repository holds up no other. */
export const checkBranches = (
  branchChecks: BranchChecks,
  { branchChecker, isDiskFull, log }: { branchChecker: BranchChecker; isDiskFull: () => Promise<boolean>; log: Logger },
): MaintenanceTask => ({
  name: 'check-branches',
  // A batch's end waits for its last check.
  intervalMs: 100,
  async run() {
    if (await isDiskFull()) return;
    for (const id of await branchChecks.claimDue())
      branchChecker
        .check(id)
        .catch((err: unknown) => log.warn({ err, batch_id: id }, 'Could not record a branch check'));
  },
});
