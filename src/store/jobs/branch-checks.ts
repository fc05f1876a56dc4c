import { REPOSITORY_RETRY_MS } from '../../jobs/outcome.ts';
import type { StoreContext } from '../context.ts';
import type { LuaList } from '../scripts.ts';
import type { Branch, LandedJob } from './landings.ts';
import { branchDigest } from './new-jobs.ts';

export type LandedWork = Pick<LandedJob, 'id' | 'key' | 'fence' | 'commits'>;

/** A commit of a branch that had all the work which its batch had landed by then. */
export interface CheckedTip extends Branch {
  commit: string;
}

export interface BranchCheck {
  /** Undefined if the batch needs no check. `ending` means that only this check is left to do. */
  phase?: 'running' | 'ending' | 'ended';
  changes?: string;
  tips: CheckedTip[];
  /** In the order of their landing. */
  jobs: LandedWork[];
}

export interface Replacement {
  job_id: string;
  from: string;
  to: string;
}

/** lua/jobs/finish-branch-check.lua explains each. With none of them, the check has passed. */
export type BranchCheckResult = { missing?: string; wait?: string; failure?: string };

/** Keeps track of whether batches' landed work is still on their branches. See lua/lib/scheduling/branch-checks.lua. */
export interface BranchChecks {
  /** Returns the ids of the batches whose check is due. */
  claimDue(): Promise<string[]>;
  /** `jobs` are those that have landed since the `tips` were checked, or else all that have landed. */
  read(batchId: string, jobs: 'unchecked' | 'all'): Promise<BranchCheck>;
  /** Records that `commit` has the work of `jobs` and of `previous`. Without `commit`, the branch is no longer checked. */
  recordTip(
    batchId: string,
    branch: Branch,
    tip: { commit: string | undefined; previous: string | undefined; jobs: LandedWork[] },
  ): Promise<void>;
  replaceCommits(batchId: string, replacements: Replacement[], options: { isRestored: boolean }): Promise<void>;
  finish(batchId: string, check: BranchCheck, result: BranchCheckResult): Promise<void>;
}

/** A check that takes longer may also start in another process, which is harmless. */
const LEASE_MS = 10_000;
const CLAIMED_AT_ONCE = 4;

export function createBranchChecks({ run, change }: StoreContext): BranchChecks {
  return {
    claimDue: async () =>
      Object.values(
        await run<LuaList<string>>('jobs/claim-branch-checks', { lease: LEASE_MS, limit: CLAIMED_AT_ONCE }),
      ),

    async read(id, which) {
      type Row = { id: string; key?: string; fence: string; commits: string };
      type Reply = Pick<BranchCheck, 'phase' | 'changes'> & { tips: LuaList<string>; jobs: LuaList<Row> };
      const { tips, jobs, ...rest } = await run<Reply>('jobs/read-branch-check', { id, all: which === 'all' });
      return {
        ...rest,
        tips: Object.values(tips).map((json) => JSON.parse(json) as CheckedTip),
        jobs: Object.values(jobs).map((row) => ({
          id: row.id,
          key: row.key,
          fence: Number(row.fence),
          commits: JSON.parse(row.commits) as string[],
        })),
      };
    },

    async recordTip(id, { repo, base_commit, branch }, { commit, previous, jobs }) {
      await run('jobs/record-branch-tip', {
        id,
        branch: branchDigest({ repo, branch }),
        previous,
        tip: commit && JSON.stringify({ repo, base_commit, branch, commit }),
        jobs: jobs.map((job) => ({ id: job.id, commits: JSON.stringify(job.commits) })),
      });
    },

    replaceCommits: (id, replacements, { isRestored }) =>
      change('jobs/replace-commits', { id, replacements, is_restored: isRestored }),

    finish: (id, { phase, changes }, result) =>
      change('jobs/finish-branch-check', { id, phase, changes, retry: REPOSITORY_RETRY_MS, ...result }),
  };
}
