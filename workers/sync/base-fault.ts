import type { LandedJob } from '../../src/store/jobs/landings.ts';
import { findSyncMerges } from '../../src/workspace/landing/sync-merges.ts';
import type { Target, Workspaces } from '../../src/workspace/types.ts';

/**
 * Returns the branch's tip before each sync that has followed a job's last work, newest first. If `final_verify` passes
 * on one of them, the job's work was right until the base changed. Resolving a sync's conflicts counts as work.
 */
export function tipsBeforeSyncs(
  workspaces: Workspaces,
  target: Target,
  tip: string,
  job: LandedJob,
): Promise<string[]> {
  return workspaces.withMirrored(target, async ({ objects }) => {
    const merges = await findSyncMerges(objects, { base: job.commits.at(-1) ?? tip, tip });
    const resolved = merges.findIndex(({ resolvers }) => resolvers.includes(job.id));
    return merges.slice(0, resolved < 0 ? undefined : resolved).map(({ before }) => before);
  });
}
