import { inertLine } from '../jobs/inert-text.ts';
import type { PublicationProgress, StoredPart } from '../store/publication-records.ts';
import type { RefListing } from '../workspace/git/remote.ts';
import type { CommitRange } from '../workspace/landing/message.ts';
import type { MirroredWorkArea } from '../workspace/work-areas.ts';
import { fetchFrom } from './destination.ts';
import { digestOfEdit, shortDigest } from './digest.ts';
import { PublishError } from './errors.ts';
import { FORGE_KINDS } from './forges/forges.ts';
import { groupWork, memberOf } from './groups.ts';
import { type History, readHistory } from './history.ts';
import type { JobSummary, ResultTarget } from './jobs.ts';
import { groupLabeller } from './labels.ts';
import type { PartCommit } from './part-commits.ts';
import { assignParts, type PartContent, type PlannedPart } from './parts.ts';
import type { ResolvedRequest } from './request.ts';
import { fetchResultRange, findBaseBranch } from './result-range.ts';
import { findWarnings } from './warnings.ts';

export interface Plan {
  range: CommitRange;
  /** The parts that have not been merged. */
  parts: PlannedPart[];
  progress: PublicationProgress;
}

/** GitHub, GitLab and Gitea all accept a title of twice this length. */
const MAX_TITLE_PIECE_LENGTH = 100;

/** Divides the result branch into parts, and changes nothing. `earlier` says what has been published already. */
export async function planPublication(
  area: MirroredWorkArea,
  resolved: ResolvedRequest,
  jobs: Map<string, JobSummary>,
  earlier: PublicationProgress,
  signal: AbortSignal,
): Promise<Plan> {
  const { batch, request, target, destination, project } = resolved;
  const range = await fetchResultRange(area, target);
  if (!range) throw new PublishError(`The branch ${target.branch} does not exist, so there is nothing to publish.`);
  const listing = await destination.list(signal);
  const base = request.base ?? earlier.base ?? (await defaultBase(area, target, listing));
  if (project && !base) throw new PublishError('The batch’s base is not a branch. Name the target branch in `base`.');
  const baseTip = listing.ids.get(`refs/heads/${base}`);
  if (baseTip) await fetchFrom(destination, area, baseTip, signal);

  const merged = earlier.parts.filter(({ pull }) => pull?.state === 'merged');
  const whole = await readHistory(area.objects, range);
  const history = without(merged, whole);

  const maxFiles = request.max_files ?? (request.split_by === 'none' ? undefined : project?.forge.kind.maxFiles);
  const split = shortDigest([request.split_by ?? 'none', maxFiles]);
  const kept = earlier.parts.filter((part) => split === earlier.split && !part.is_superseded && !merged.includes(part));
  const formats = (project ? [project.forge.kind] : Object.values(FORGE_KINDS)).map(({ codeOwners }) => codeOwners);
  const owners = { objects: area.objects, commit: baseTip ?? range.base, formats };
  const contents = assignParts(groupWork(history, [...jobs.values()]), kept, {
    labelOf: await groupLabeller(request.split_by, history.changes, owners),
    maxFiles: maxFiles ?? Infinity,
    resultBranch: target.branch,
    reserved: reservedBranches(listing, earlier),
  });

  const isVerified = ({ changes }: PartContent): boolean =>
    batch.final_verify_passed === true && whole.endsWithSluice && changes.length === whole.changes.length;
  const commits = history.commits.map((commit) => ({
    ...commit,
    hasAgentsBody: commit.jobId !== undefined && !jobs.get(commit.jobId)?.hasCommitMessage,
  }));
  const parts = contents.map((content) => toPlannedPart(resolved, content, range.base, commits, isVerified(content)));
  const records = withEarlierParts(parts, earlier.parts);
  const findings = { resolved, jobs, range, base, baseTip, maxFiles, whole, parts, earlier: earlier.parts };
  const warnings = await findWarnings(area.objects, findings);
  return { range, parts, progress: { split, base, parts: records, pushes: earlier.pushes, warnings } };
}

async function defaultBase(
  { mirror }: MirroredWorkArea,
  target: ResultTarget,
  destination: RefListing,
): Promise<string | undefined> {
  const own = findBaseBranch(await mirror.remote.list(), target);
  return (own ?? findBaseBranch(destination, { ...target, base: 'HEAD' }))?.name;
}

/** Leaves out what the `merged` parts have delivered. A file that has changed since then is published again. */
function without(merged: StoredPart[], history: History): History {
  const digests = new Set(merged.flatMap(({ pushed }) => pushed?.changes ?? []));
  const members = new Set(merged.flatMap((part) => part.members));
  const changes = history.changes.filter((change) => !digests.has(digestOfEdit(change)));
  const left = new Set(changes.map(({ path }) => path));
  const delivered = new Set(history.changes.map(({ path }) => path).filter((path) => !left.has(path)));
  const commits = history.commits
    .filter((commit) => !members.has(memberOf(commit)) || commit.changes.some(({ path }) => left.has(path)))
    .map((commit) => ({ ...commit, changes: commit.changes.filter(({ path }) => !delivered.has(path)) }));
  return { ...history, commits, changes };
}

/** The branches that are someone else's, and those of pull requests that have ended. */
function reservedBranches({ ids }: RefListing, { parts, pushes }: PublicationProgress): string[] {
  const own = new Set(pushes.map(([branch]) => branch));
  const existing = [...ids.keys()].flatMap((ref) => /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? []);
  const ended = parts.filter(({ pull }) => pull && pull.state !== 'open').map(({ branch }) => branch);
  return [...existing.filter((branch) => !own.has(branch)), ...ended];
}

function toPlannedPart(
  { batch, request, target }: ResolvedRequest,
  { branch, label, number, members, changes }: PartContent,
  base: string,
  allCommits: PartCommit[],
  verified: boolean,
): PlannedPart {
  const suffix = [inertLine(label, MAX_TITLE_PIECE_LENGTH), number > 1 && `part ${number}`].filter(Boolean).join(', ');
  const title = inertLine(batch.name ?? target.branch, MAX_TITLE_PIECE_LENGTH) + (suffix && ` (${suffix})`);
  const own = new Set(members);
  const commits = allCommits.filter((commit) => own.has(memberOf(commit)));
  return {
    record: { branch, label, number, title, members, files: changes.length, verified },
    source: { base, commits, changes, squashAs: request.squash ? title : undefined },
  };
}

/** Gives each part the pull request that its branch already has, and keeps the other pull requests on record. */
function withEarlierParts(parts: PlannedPart[], earlier: StoredPart[]): StoredPart[] {
  const unmatched = new Map(earlier.map((part) => [part.branch, part]));
  for (const { record } of parts) {
    const { pull, pushed } = unmatched.get(record.branch) ?? {};
    Object.assign(record, { pull, pushed });
    unmatched.delete(record.branch);
  }
  const others = [...unmatched.values()]
    .filter(({ pull }) => pull)
    .map((part): StoredPart => ({ ...part, error: undefined, is_superseded: part.pull?.state !== 'merged' }));
  return [...others, ...parts.map(({ record }) => record)];
}
