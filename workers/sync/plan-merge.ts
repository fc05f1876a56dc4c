import { hash } from 'node:crypto';
import type { LandedJob } from '../../src/store/jobs/landings.ts';
import { GitError } from '../../src/workspace/errors.ts';
import { decodePath, parentFolders } from '../../src/workspace/files/disk.ts';
import type { GitObjectStore } from '../../src/workspace/git/object-store.ts';
import type { Change } from '../../src/workspace/git/trees.ts';
import { MOVED_ASIDE } from '../../src/workspace/landing/conflicts.ts';
import { merge } from '../../src/workspace/landing/merge.ts';
import { renamesBetween } from '../../src/workspace/landing/sync-merges.ts';

/** The changes of the branch that conflict with the base, and that one job is to resolve. */
export interface JobConflict {
  job: LandedJob;
  /** These lead from the merge base to the branch's tip. */
  changes: Change[];
  /** Identifies `changes`. */
  digest: string;
  files: string[];
}

export interface MergePlan {
  mergeBase: string;
  /** Everything that merges cleanly. It lacks the `changes` of each conflict. */
  tree: string;
  conflicts: JobConflict[];
  /** The conflicted files that no job of the batch has changed. */
  unassigned: string[];
}

/** Works out the merge of the base's commit `to` into `tip`. `jobs` are the landed jobs, in the order of their landing. */
export async function planMerge(
  objects: GitObjectStore,
  tip: string,
  to: string,
  jobs: LandedJob[],
): Promise<MergePlan> {
  const found = await objects.git.tryRun(['merge-base', tip, to]);
  if (found.code !== 0) throw new GitError(`The result branch shares no history with the base's commit ${to}.`);
  const mergeBase = found.stdout.toString().trim();
  const mergeWith = async (branch: string) => {
    const { tree, conflicts } = await merge(objects, mergeBase, `${to}^{tree}`, branch);
    return { tree, paths: [...new Set(conflicts.map(({ path }) => path.replace(MOVED_ASIDE, '')))] };
  };

  const whole = await mergeWith(tip);
  if (whole.paths.length === 0) return { mergeBase, tree: whole.tree, conflicts: [], unassigned: [] };

  const renames = [
    ...(await renamesBetween(objects, mergeBase, tip)),
    ...(await renamesBetween(objects, mergeBase, to)),
  ];
  const commits = await commitsOf(objects, jobs);
  const byJob = new Map<LandedJob, { changes: Change[]; files: string[] }>();
  const unassigned: string[] = [];
  let others = await objects.changes(mergeBase, tip);
  for (const path of whole.paths) {
    const isInvolved = involvedIn(path, renames);
    const job = await jobAtFault(objects, to, commits, isInvolved);
    if (!job) {
      unassigned.push(decodePath(path));
      continue;
    }
    const share = byJob.get(job) ?? { changes: [], files: [] };
    byJob.set(job, {
      changes: [...share.changes, ...others.filter(isInvolved)],
      files: [...share.files, decodePath(path)],
    });
    others = others.filter((change) => !isInvolved(change));
  }

  const rest = await mergeWith(await objects.tempCommit(await objects.edit(mergeBase, [...others])));
  return {
    mergeBase,
    tree: rest.tree,
    conflicts: Array.from(byJob, ([job, share]) => ({ job, ...share, digest: changesDigest(share.changes) })).filter(
      ({ changes }) => changes.length > 0,
    ),
    unassigned: [...new Set([...unassigned, ...rest.paths.map(decodePath)])],
  };
}

const changesDigest = (changes: Change[]): string => hash('sha256', JSON.stringify(changes));

/** Tests whether a change is to the conflicted file under any of its names, or to a file or folder in its way. */
function involvedIn(conflicted: string, renames: [string, string][]): (change: { path: string }) => boolean {
  const oldNames = [conflicted, ...renames.filter(([, to]) => to === conflicted).map(([from]) => from)];
  const names = new Set([...oldNames, ...renames.filter(([from]) => oldNames.includes(from)).map(([, to]) => to)]);
  const folders = parentFolders(names);
  return ({ path }) => names.has(path) || folders.has(path) || path.startsWith(`${conflicted}/`);
}

interface JobCommit {
  id: string;
  job: LandedJob;
  changes: Change[];
}

async function commitsOf(objects: GitObjectStore, jobs: LandedJob[]): Promise<JobCommit[]> {
  const all = jobs.flatMap((job) => job.commits.map((id) => ({ id, job })));
  // The jobs of one batch need not share a repository.
  const absent = await objects.missing(all.map(({ id }) => id));
  const commits = all.filter(({ id }) => !absent.has(id));
  const changes = await objects.changesOf(commits.map(({ id }) => id));
  return commits.map((commit, i) => ({ ...commit, changes: changes[i] ?? [] }));
}

/** Of the jobs that changed a file, picks the first whose own change conflicts with the base, or else the last. */
async function jobAtFault(
  objects: GitObjectStore,
  base: string,
  commits: JobCommit[],
  isInvolved: (change: { path: string }) => boolean,
): Promise<LandedJob | undefined> {
  const candidates = commits.filter(({ changes }) => changes.some(isInvolved));
  for (const { id, job } of candidates.slice(0, -1)) {
    const { conflicts } = await merge(objects, await objects.git.text(['rev-parse', `${id}^`]), `${id}^{tree}`, base);
    if (conflicts.some(isInvolved)) return job;
  }
  return candidates.at(-1)?.job;
}
