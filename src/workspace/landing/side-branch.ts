import type { MirroredWorkArea } from '../work-areas.ts';

/** Names the branch from which jobs resolve a sync's conflicts. It is in the repository so that any machine can fetch it. */
export const sideBranchOf = (syncJobId: string): string => `sluice/${syncJobId}`;

/** A refusal is ignored, because the repository then only keeps a branch that is no longer used. */
export async function deleteSideBranch({ objects, mirror }: MirroredWorkArea, syncJobId: string): Promise<void> {
  const branch = sideBranchOf(syncJobId);
  const tip = await mirror.remote.tip(branch);
  if (tip) await mirror.remote.push(objects.dir, branch, tip, '');
}
