import type { LandedWork, Replacement } from '../../src/store/jobs/branch-checks.ts';
import { GitError, isUnreachable } from '../../src/workspace/errors.ts';
import { joinRecords } from '../../src/workspace/git/git.ts';
import type { GitObjectStore } from '../../src/workspace/git/object-store.ts';
import { merge } from '../../src/workspace/landing/merge.ts';
import { type CommitRange, rangeArgs } from '../../src/workspace/landing/message.ts';
import type { MirroredWorkArea } from '../../src/workspace/work-areas.ts';

export interface Commit {
  id: string;
  tree: string;
  parent: string;
  message: string;
}

export interface LandedCommit extends Commit {
  job: LandedWork;
}

export interface Comparison {
  /** The commits whose changes the tip lacks, oldest first. */
  missing: LandedCommit[];
  /** The jobs with a commit that neither the repository nor this machine has. */
  unavailable: LandedWork[];
  /** The commits that the tip has under another id, as after a rebase. */
  replacements: Replacement[];
}

const LOG = ['log', '-z', '--format=%H %T %P%n%B'];
const TRAILERS = /^Sluice-Job: (\S+)(?:\nSluice-Round: \d+)?/gm;

/** Whether every one of `commits` is in the history of `tip`. */
export async function isInHistory(objects: GitObjectStore, tip: string, commits: string[]): Promise<boolean> {
  if (commits.every((commit) => commit === tip)) return true;
  const input = joinRecords([...commits, `^${tip}`], '\n');
  const { code, stdout } = await objects.git.tryRun(['rev-list', '--max-count=1', '--stdin'], { input });
  return code === 0 && stdout.length === 0;
}

/**
 * Compares the jobs' commits with a branch. The branch has a commit's work if it has the commit, a rebased or amended
 * copy of it, or its changes, as after a squash. What later commits do to that work is their authors' decision.
 */
export async function compareWithBranch(
  area: MirroredWorkArea,
  range: CommitRange,
  jobs: LandedWork[],
): Promise<Comparison> {
  const { objects } = area;
  const absent = await fetchCommits(area, jobs);
  const { commits, offBranch } = await readInOrder(objects, range.tip, jobs, absent);
  const copies = await commitsByTrailers(objects, range);

  const replacements: Replacement[] = [];
  for (const commit of commits.filter(({ id }) => offBranch.has(id))) {
    const copy = copies.get(trailersOf(commit) ?? '');
    if (!copy) continue;
    const [paths, copiedPaths] = [await pathsOf(objects, commit), await pathsOf(objects, copy)];
    if (paths.some((path) => copiedPaths.includes(path))) offBranch.delete(commit.id);
    // A copy that changes other files also holds other work, which a revert of the job must not undo.
    if (paths.join('\0') === copiedPaths.join('\0'))
      replacements.push({ job_id: commit.job.id, from: commit.id, to: copy.id });
  }

  const copiedJobs = new Set(Array.from(copies.keys(), (trailers) => trailers.split(/\s/)[1]));
  return {
    missing: await lackingChanges(objects, range.tip, commits, offBranch),
    unavailable: jobs.filter(({ id, commits: ids }) => !copiedJobs.has(id) && ids.some((it) => absent.has(it))),
    replacements,
  };
}

/** Returns the commits that cannot be fetched. A repository keeps those that no ref reaches until it collects garbage. */
async function fetchCommits({ objects, mirror }: MirroredWorkArea, jobs: LandedWork[]): Promise<Set<string>> {
  const ids = jobs.flatMap(({ commits }) => commits);
  // The newest goes first, because it brings its history.
  for (const id of [...(await objects.missing(ids))].reverse()) {
    if ((await objects.missing([id])).size === 0) continue;
    await mirror.fetch(id).catch((error: unknown) => {
      if (!(error instanceof GitError) || isUnreachable(error)) throw error;
    });
  }
  return objects.missing(ids);
}

/**
 * Reads the jobs' commits, oldest first. A job's rework may be newer than the next job's commit, so those that are not
 * in the tip's history are put in the order of the history that they were once in.
 */
async function readInOrder(
  objects: GitObjectStore,
  tip: string,
  jobs: LandedWork[],
  absent: Set<string>,
): Promise<{ commits: LandedCommit[]; offBranch: Set<string> }> {
  const jobOf = new Map(jobs.flatMap((job) => job.commits.filter((id) => !absent.has(id)).map((id) => [id, job])));
  if (jobOf.size === 0) return { commits: [], offBranch: new Set() };
  const input = joinRecords(jobOf.keys(), '\n');
  const history = await objects.git.text(['rev-list', '--date-order', '--reverse', `^${tip}`, '--stdin'], { input });
  const offBranch = new Set(history.split('\n').filter((id) => jobOf.has(id)));

  const inOrder = [...offBranch].values();
  const ids = Array.from(jobOf.keys(), (id) => (offBranch.has(id) ? (inOrder.next().value ?? id) : id));
  const log = await objects.git.text([...LOG, '--no-walk=unsorted', '--stdin'], { input: joinRecords(ids, '\n') });
  return {
    commits: parseLog(log).map((commit) => ({ ...commit, job: jobOf.get(commit.id) as LandedWork })),
    offBranch,
  };
}

async function commitsByTrailers(objects: GitObjectStore, range: CommitRange): Promise<Map<string, Commit>> {
  const log = await objects.git.text([...LOG, '--reverse', '--grep=^Sluice-Job: ', ...rangeArgs(range)]);
  return new Map(
    parseLog(log).flatMap((commit) => {
      const trailers = trailersOf(commit);
      return trailers && commit.parent ? [[trailers, commit] as const] : [];
    }),
  );
}

/** Undefined unless the commit is one job's. A squash may keep the messages of several. */
function trailersOf({ message }: Commit): string | undefined {
  const [first, ...others] = message.match(TRAILERS) ?? [];
  return others.length === 0 ? first : undefined;
}

const pathsOf = async (objects: GitObjectStore, { parent, id }: Commit): Promise<string[]> =>
  (await objects.changes(parent, id)).map(({ path }) => path);

/**
 * Returns those of `candidates` that would change the tip if they were applied to it. A later commit may have changed
 * an earlier one's lines, so this goes from the newest to the oldest, and undoes each one that it finds.
 */
async function lackingChanges(
  objects: GitObjectStore,
  tip: string,
  commits: LandedCommit[],
  candidates: Set<string>,
): Promise<LandedCommit[]> {
  const oldest = commits.findIndex(({ id }) => candidates.has(id));
  if (oldest < 0) return [];
  const missing: LandedCommit[] = [];
  let state = tip;
  for (const commit of commits.slice(oldest).reverse()) {
    if (candidates.has(commit.id)) {
      const applied = await merge(objects, commit.parent, commit.tree, state);
      if (applied.conflicts.length > 0 || (await objects.changes(state, applied.tree)).length > 0) {
        missing.unshift(commit);
        continue;
      }
    }
    const undone = await merge(objects, commit.id, `${commit.parent}^{tree}`, state);
    if (undone.conflicts.length === 0) state = await objects.tempCommit(undone.tree);
  }
  return missing;
}

const parseLog = (log: string): Commit[] =>
  log.split('\0').flatMap((record) => {
    const [, id, tree = '', parent = '', message = ''] = /^(\w+) (\w+) (\w*)[^\n]*\n(.*)$/s.exec(record) ?? [];
    return id ? { id, tree, parent, message } : [];
  });
