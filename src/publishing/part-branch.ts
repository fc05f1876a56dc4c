import type { StoredPush } from '../store/publication-records.ts';
import { GitError } from '../workspace/errors.ts';
import { decodePath } from '../workspace/files/disk.ts';
import type { GitObjectStore } from '../workspace/git/object-store.ts';
import type { Remote } from '../workspace/git/remote.ts';
import { merge } from '../workspace/landing/merge.ts';
import type { MirroredWorkArea } from '../workspace/work-areas.ts';
import { fetchFrom } from './destination.ts';
import { digestOfEdit, shortDigest } from './digest.ts';
import { commitPart, type PartSource } from './part-commits.ts';
import { isAncestor } from './result-range.ts';

/** Enough for the versions on several remotes, and for pushes that may or may not have arrived. */
const KEPT_VERSIONS = 10;
const MAX_FILES_NAMED = 10;

/** What must be done to bring a part's branch up to date. */
export type BranchUpdate =
  | { kind: 'current'; hasOthersCommits: boolean }
  /** `versions` must be saved before the push, or a crash would leave a commit that looks like a person's. */
  | { kind: 'push'; from: string | undefined; commit: string; versions: StoredPush[]; hasOthersCommits: boolean }
  | { kind: 'blocked'; reason: string };

export interface PartBranch {
  branch: string;
  source: PartSource;
  /** The versions that Sluice has pushed to the branch, newest first. */
  versions: StoredPush[];
}

/**
 * Prepares a part's next version. It replaces a branch that has only Sluice's commits. It is merged into one that has
 * anyone else's, so those commits stay.
 */
export async function prepareUpdate(
  area: MirroredWorkArea,
  destination: Remote,
  { branch, source, versions }: PartBranch,
  signal: AbortSignal,
): Promise<BranchUpdate> {
  const { objects } = area;
  const { tip, listing } = await destination.inspect(branch);
  let last = versions.find(({ head }) => head === tip);
  const hasOthersCommits = tip !== undefined && !last;
  if (hasOthersCommits) {
    await fetchFrom(destination, area, tip, signal);
    last = await newestIn(objects, tip, versions);
  }
  const digest = digestOfSource(source);
  if (last?.digest === digest) return { kind: 'current', hasOthersCommits };

  if (await destination.reasonNotToPush(branch, listing))
    return { kind: 'blocked', reason: 'The branch is checked out. Switch to another branch, and publish again.' };
  const head = await commitPart(objects, source);
  const kept = [...new Set([{ head, digest }, ...(last ? [last] : []), ...versions])].slice(0, KEPT_VERSIONS);
  const push = { kind: 'push', from: tip, versions: kept, hasOthersCommits } as const;
  if (!hasOthersCommits) return { ...push, commit: head };

  const advice = 'Update it by hand, or rename it and publish again.';
  if (!last) return { kind: 'blocked', reason: `Someone has rewritten the branch, so it was left as it is. ${advice}` };
  const { tree, conflicts } = await merge(objects, last.head, `${head}^{tree}`, tip);
  if (conflicts.length > 0) {
    const files = conflicts.slice(0, MAX_FILES_NAMED).map(({ path }) => decodePath(path));
    return { kind: 'blocked', reason: `Someone's commit conflicts with the update in ${files.join(', ')}. ${advice}` };
  }
  return { ...push, commit: await objects.commit(tree, [tip, head], 'Merge the updated work of the batch\n') };
}

/** Fails if the branch has moved since `prepareUpdate` read it, so a commit that was pushed in between is kept too. */
export async function pushUpdate(
  { objects }: MirroredWorkArea,
  destination: Remote,
  branch: string,
  { from, commit }: Extract<BranchUpdate, { kind: 'push' }>,
): Promise<'pushed' | 'moved'> {
  const { code, stdout, errorText } = await destination.push(objects.dir, branch, from, commit);
  if (code === 0) return 'pushed';
  if ((await destination.tip(branch)) !== from) return 'moved';
  const status = /^!\t.*\t(.*)$/m.exec(stdout.toString())?.[1] ?? '';
  throw new GitError(`Could not push ${branch} to ${destination.repo}: ${errorText} ${status}`.trim());
}

const digestOfSource = ({ base, commits, changes, squashAs }: PartSource): string =>
  shortDigest([base, commits.map(({ id }) => id), changes.map(digestOfEdit).sort(), squashAs]);

async function newestIn(objects: GitObjectStore, tip: string, versions: StoredPush[]): Promise<StoredPush | undefined> {
  for (const version of versions) if (await isAncestor(objects, version.head, tip)) return version;
  return undefined;
}
