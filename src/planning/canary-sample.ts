// Chooses a canary's jobs. The first few files of a list tend to be alike, so they say little about the rest.
import { posix } from 'node:path';
import { chunksOf, sumBy } from '../jobs/collections.ts';
import { normalizeScope } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';
import type { NewJob, OrderedJobs } from '../store/jobs/new-jobs.ts';
import { GitError } from '../workspace/errors.ts';
import { targetOf } from '../workspace/target.ts';
import type { Tree, Workspaces } from '../workspace/types.ts';

export interface CanarySample {
  /** The batch's order, with the sampled jobs first. */
  order: number[];
  /** Says how common each sampled job's size is in the batch, by job id. The mean is 1. */
  weights: Record<string, number>;
}

interface Candidate {
  position: number;
  /** The names of the folders above the job's files. */
  folders: string[];
  /** This goes up by one each time that the size of the job's files doubles. */
  sizeClass: number;
}

/** A larger canary takes its further jobs in order. */
const MAX_SAMPLED = 100;
/** The files of about this many jobs are read. */
const MAX_CANDIDATES = 500;
const MAX_FILES_PER_JOB = 5;
/** Files are read this many at a time, which bounds the memory that they take. */
const FILES_PER_READ = 25;
/** All sizes below this count as equal. */
const MIN_BYTES = 64;
/** A folder is not read. Each of its files counts as this size. */
const TYPICAL_FILE_BYTES = 4096;

/** Moves up to `count` dissimilar jobs to the front. Those of `firstRound` wait for no other, so only they can move. */
export async function sampleCanary(
  workspaces: Workspaces,
  jobs: OrderedJobs,
  firstRound: number[],
  count: number,
): Promise<CanarySample> {
  const specAt = (position: number): JobSpec => (jobs.newJobs[position] as NewJob).spec;
  const priority = firstRound.reduce((highest, position) => Math.max(highest, specAt(position).priority), -Infinity);
  const free = firstRound.filter((position) => specAt(position).priority === priority);
  if (free.length <= count) return { order: jobs.order, weights: {} };

  const size = Math.min(count, MAX_SAMPLED);
  const stride = Math.ceil(free.length / MAX_CANDIDATES);
  const positions = free.filter((_, i) => i < size || i % stride === 0);
  const bytes = await measure(workspaces, positions.map(specAt)).catch((error: unknown) => {
    // Sizes only improve the sample. A repository that cannot be read fails the jobs, with its own message.
    if (error instanceof GitError) return [];
    throw error;
  });
  const candidates = positions.map((position, i) => ({
    position,
    folders: [specAt(position).repo ?? '', ...posix.dirname(pathsOf(specAt(position))[0] ?? '').split('/')],
    sizeClass: Math.floor(Math.log2(Math.max(bytes[i] ?? 0, MIN_BYTES))),
  }));

  const sample = pickDissimilar(candidates, size);
  const weights = weigh(sample, candidates);
  const first = new Set(sample.map(({ position }) => position));
  return {
    order: [...first, ...jobs.order.filter((position) => !first.has(position))],
    weights: Object.fromEntries([...first].map((at, i) => [(jobs.newJobs[at] as NewJob).id, weights[i] ?? 1])),
  };
}

/** Returns the names that may be the job's files or folders. The key of a `for_each` job is usually its path. */
const pathsOf = ({ scope = [], attach = [], key }: JobSpec): string[] =>
  [...new Set([...normalizeScope(scope).write, ...attach, ...(key === undefined ? [] : [key])])]
    .slice(0, MAX_FILES_PER_JOB)
    .map((path) => posix.normalize(path).replace(/\/$/, ''));

/** Returns the size of each job's files, or no sizes unless the jobs all start from one commit. */
async function measure(workspaces: Workspaces, specs: JobSpec[]): Promise<number[]> {
  const target = specs[0] && targetOf(specs[0]);
  if (!target || specs.some(({ base_commit }) => base_commit !== target.base_commit)) return [];
  const sizes = await sizesOf(await workspaces.readTree(target), new Set(specs.flatMap(pathsOf)));
  return specs.map((spec) => sumBy(pathsOf(spec), (path) => sizes.get(path) ?? 0));
}

async function sizesOf(tree: Tree, paths: Set<string>): Promise<Map<string, number>> {
  const sizes = new Map<string, number>();
  for (const file of tree.paths) {
    for (let folder = posix.dirname(file); folder !== '.'; folder = posix.dirname(folder))
      if (paths.has(folder)) sizes.set(folder, (sizes.get(folder) ?? 0) + TYPICAL_FILE_BYTES);
  }
  const files = tree.paths.filter((path) => paths.has(path));
  for (const chunk of chunksOf(files, FILES_PER_READ))
    for (const [path, content] of await tree.read(chunk)) sizes.set(path, content.length);
  return sizes;
}

/** Folder and size each add up to 1. Two different folders add under a half, and more the deeper they part. */
function similarity(a: Candidate, b: Candidate): number {
  const depth = Math.max(a.folders.length, b.folders.length);
  let shared = 0;
  while (shared < depth && a.folders[shared] === b.folders[shared]) shared += 1;
  return (shared === depth ? 1 : shared / (shared + 1) / 2) + 1 / (1 + Math.abs(a.sizeClass - b.sizeClass));
}

/** Repeatedly picks the candidate that is least like those picked so far. Among equals it picks the earliest. */
function pickDissimilar(candidates: Candidate[], count: number): Candidate[] {
  const sample: Candidate[] = [];
  let rest = candidates.map((candidate) => ({ candidate, score: 0 }));
  while (sample.length < count) {
    const best = rest.reduce((lowest, other) => (other.score < lowest.score ? other : lowest));
    sample.push(best.candidate);
    rest = rest.filter((other) => other !== best);
    for (const other of rest) other.score += similarity(other.candidate, best.candidate);
  }
  return sample;
}

/** A sample favours rare sizes. To correct for that, each candidate counts for the sampled jobs nearest to its size. */
function weigh(sample: Candidate[], candidates: Candidate[]): number[] {
  const weights = sample.map(() => 0);
  for (const { sizeClass } of candidates) {
    const distances = sample.map((picked) => Math.abs(picked.sizeClass - sizeClass));
    const least = Math.min(...distances);
    const nearest = [...sample.keys()].filter((i) => distances[i] === least);
    for (const i of nearest) weights[i] = (weights[i] ?? 0) + sample.length / candidates.length / nearest.length;
  }
  return weights;
}
