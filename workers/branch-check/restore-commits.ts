import type { LandedWork, Replacement } from '../../src/store/jobs/branch-checks.ts';
import { PushInDoubt, PushRefused } from '../../src/workspace/branches.ts';
import { decodePath } from '../../src/workspace/files/disk.ts';
import type { GitObjectStore } from '../../src/workspace/git/object-store.ts';
import { merge } from '../../src/workspace/landing/merge.ts';
import { classifyFailure } from '../../src/workspace/landing/push.ts';
import type { Target } from '../../src/workspace/types.ts';
import type { MirroredWorkArea } from '../../src/workspace/work-areas.ts';
import type { LandedCommit } from './missing-commits.ts';

export interface Restored {
  replacements: Replacement[];
  /** The jobs that were left out, each with the files in which it conflicts with the branch. */
  conflicts: Map<LandedWork, string[]>;
}

/**
 * Applies `commits` to `tip` and pushes them. A commit whose parent is in place keeps its id. Returns undefined if the
 * branch has moved. It needs no record in Redis: after a crash, the next check finds the copies by their trailers.
 */
export async function restoreCommits(
  area: MirroredWorkArea,
  target: Target,
  tip: string,
  commits: LandedCommit[],
): Promise<Restored | undefined> {
  const { head, ...restored } = await applyAll(area.objects, tip, commits, new Map());
  return head === tip || (await pushOnto(area, target, tip, head)) ? restored : undefined;
}

/** Applies all of a job's commits, or none of them if one conflicts. */
async function applyAll(
  objects: GitObjectStore,
  tip: string,
  commits: LandedCommit[],
  conflicts: Restored['conflicts'],
): Promise<Restored & { head: string }> {
  const replacements: Replacement[] = [];
  const applied = new Set<LandedWork>();
  let head = tip;
  for (const { id, tree, parent, message, job } of commits) {
    if (conflicts.has(job)) continue;
    const merged = await merge(objects, parent, tree, head);
    if (merged.conflicts.length > 0) {
      conflicts.set(
        job,
        merged.conflicts.map(({ path }) => decodePath(path)),
      );
      if (applied.has(job)) return applyAll(objects, tip, commits, conflicts);
      continue;
    }
    head = parent === head ? id : await objects.commit(merged.tree, head, message);
    applied.add(job);
    if (head !== id) replacements.push({ job_id: job.id, from: id, to: head });
  }
  return { head, replacements, conflicts };
}

/** Returns false if the branch is no longer at `tip`. */
async function pushOnto(
  { objects, mirror: { remote } }: MirroredWorkArea,
  { branch, base_commit }: Target,
  tip: string,
  head: string,
): Promise<boolean> {
  const refuse = (cause: string) =>
    new PushRefused(`Landed work is missing from ${branch}, and cannot be pushed again. ${cause}`);
  const before = await remote.inspect(branch);
  if ((before.tip ?? base_commit) !== tip) return false;
  const refusal = await remote.reasonNotToPush(branch, before.listing);
  if (refusal) throw refuse(refusal);

  const pushed = await remote.push(objects.dir, branch, before.tip, head);
  const tipAfter = pushed.code === 0 ? head : await remote.tip(branch);
  if (tipAfter !== before.tip) return tipAfter === head;
  const { kind, message } = classifyFailure(pushed);
  throw kind === 'refused' ? refuse(message) : new PushInDoubt(`Could not push missing work to ${branch}. ${message}`);
}
