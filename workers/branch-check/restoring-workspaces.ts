import type { Attempt } from '../../src/store/jobs/attempts.ts';
import type { Workspaces } from '../../src/workspace/types.ts';
import type { BranchChecker } from './branch-checker.ts';

/**
 * Returns workspaces that land any missing work again before they check out the branch, if the job may build on that
 * work. Other jobs run in any order, so they cannot count on each other's work, and they skip the check.
 */
export function restoringWorkspaces(
  { workspaces, branchChecker }: { workspaces: Workspaces; branchChecker: BranchChecker },
  { batchId, spec, round }: Attempt,
): Workspaces {
  if (!batchId || !(spec.depends_on?.length || spec.stage || spec.scope || round > 0)) return workspaces;
  return {
    ...workspaces,
    async open(target, snapshot, ...rest) {
      if (!target || snapshot) return workspaces.open(target, snapshot, ...rest);
      // The job starts from the tip that was checked, because the branch may be rewritten again before the checkout.
      const start_commit = await branchChecker.restore(batchId, target);
      return workspaces.open({ ...target, start_commit }, snapshot, ...rest);
    },
  };
}
