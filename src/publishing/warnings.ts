import { listFirst } from '../jobs/text.ts';
import type { StoredPart } from '../store/publication-records.ts';
import { decodePath } from '../workspace/files/disk.ts';
import type { GitObjectStore } from '../workspace/git/object-store.ts';
import type { Change } from '../workspace/git/trees.ts';
import type { CommitRange } from '../workspace/landing/message.ts';
import { digestOfEdit } from './digest.ts';
import { memberOf } from './groups.ts';
import { type History, pathsOf } from './history.ts';
import type { JobSummary } from './jobs.ts';
import type { PlannedPart } from './parts.ts';
import type { ResolvedRequest } from './request.ts';
import { isAncestor } from './result-range.ts';

/** What planning has found out. */
export interface Findings {
  resolved: ResolvedRequest;
  jobs: Map<string, JobSummary>;
  range: CommitRange;
  base: string | undefined;
  /** The tip of `base` in the destination, if it has that branch. */
  baseTip: string | undefined;
  maxFiles: number | undefined;
  /** The whole result branch, including what has been merged. */
  whole: History;
  parts: PlannedPart[];
  earlier: StoredPart[];
}

const MAX_NAMED = 5;

const isMerged = ({ pull }: StoredPart): boolean => pull?.state === 'merged';
const warnIf = (condition: unknown, warning: string): string[] => (condition ? [warning] : []);
const warnOf = (names: string[], warning: string): string[] =>
  warnIf(names.length, `${warning}: ${listFirst(names, MAX_NAMED)}.`);

/** Lists what a user should know before the parts are reviewed or merged. */
export async function findWarnings(objects: GitObjectStore, findings: Findings): Promise<string[]> {
  return [
    ...aboutBatch(findings),
    ...(await aboutBase(objects, findings)),
    ...aboutSizes(findings),
    ...aboutEarlierParts(findings),
  ];
}

function aboutBatch({ resolved: { batch }, jobs, parts }: Findings): string[] {
  const { queued, running, dead } = batch.counts;
  const stages = new Set(parts.flatMap(({ record }) => record.members.flatMap((id) => jobs.get(id)?.stage ?? [])));
  const elsewhere = [...jobs.values()].filter((job) => job.hasLandedElsewhere).map(({ id, key }) => key ?? id);
  return [
    ...warnIf(queued + running > 0, `Jobs that have not finished: ${queued + running}.`),
    ...warnIf(dead > 0, `Dead jobs: ${dead}.`),
    ...warnIf(batch.final_verify_passed === false, 'final_verify fails on the result branch.'),
    ...warnOf(elsewhere, 'These jobs landed on other branches, and are in no part'),
    ...warnIf(
      stages.size > 1 && parts.length > 1,
      'The jobs are of several stages, and only `depends_on` keeps jobs together. Merge the lower stages first.',
    ),
  ];
}

async function aboutBase(objects: GitObjectStore, findings: Findings): Promise<string[]> {
  const { range, base, baseTip, parts } = findings;
  if (!baseTip) return warnIf(base, `The repository that gets the parts has no branch ${base}.`);
  if (!(await isAncestor(objects, range.base, baseTip)))
    return [`The batch started from commits that ${base} lacks there, so every part has them too. Push them first.`];

  const baseChanges = await objects.changes(range.base, baseTip);
  const moved = new Map(baseChanges.map(({ path, after }) => [path, after]));
  const contested = parts
    .flatMap(({ source }) => source.changes)
    .filter(({ path, after }) => moved.has(path) && moved.get(path) !== after)
    .map(({ path }) => decodePath(path));
  return [
    ...warnOf(contested, `Sync the batch, or these files may conflict with the new commits of ${base}`),
    ...warnOf(
      undoneAfterMerge(baseChanges, findings),
      `Later work undid what a merged part changed in these files. No part can carry that, so undo it on ${base} too`,
    ),
  ];
}

/** Finds the files that a merged part has changed on the base, and that the result branch has since restored. */
function undoneAfterMerge(baseChanges: readonly Change[], { whole, earlier }: Findings): string[] {
  const delivered = new Set(earlier.filter(isMerged).flatMap(({ pushed }) => pushed?.changes ?? []));
  const restored = pathsOf(whole.commits);
  for (const { path } of whole.changes) restored.delete(path);
  return baseChanges
    .filter((change) => restored.has(change.path) && delivered.has(digestOfEdit(change)))
    .map(({ path }) => decodePath(path));
}

function aboutSizes({ resolved: { request, project }, parts, maxFiles }: Findings): string[] {
  const { maxFiles: shown = Infinity, maxCommits = Infinity } = project?.forge.kind ?? {};
  const limit = Math.min(maxFiles ?? Infinity, shown);
  const branches = (matches: (part: PlannedPart) => boolean) =>
    parts.filter(matches).map(({ record }) => record.branch);
  return [
    ...warnOf(
      branches(({ record }) => record.files > limit),
      `These parts have more than ${limit} files`,
    ),
    ...warnOf(
      branches(({ source }) => !request.squash && source.commits.length > maxCommits),
      `These parts have more than the ${maxCommits} commits that the forge can rebase, unless you add \`squash\``,
    ),
  ];
}

function aboutEarlierParts({ jobs, whole, parts, earlier }: Findings): string[] {
  const planned = new Set(parts.map(({ record }) => record.branch));
  const landed = new Set(whole.commits.map(memberOf));
  const dropped = earlier.filter((part) => !part.is_superseded && !isMerged(part) && !planned.has(part.branch));
  const reverted = earlier
    .filter(isMerged)
    .flatMap(({ members }) => members.filter((id) => jobs.has(id) && !landed.has(id)));
  return [
    ...warnOf(
      dropped.filter(({ pushed }) => pushed).map(({ branch }) => branch),
      'These branches are no longer parts, and can be deleted',
    ),
    ...warnOf(
      reverted.map((id) => jobs.get(id)?.key ?? id),
      'These jobs were reverted after their part was merged, so revert them on the base too',
    ),
  ];
}
