import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { JobChange, UpdateOutcome } from '../../jobs/batch-update.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import type { JobEdit, UpdateStep } from '../../store/jobs/batch-updates.ts';
import type { Member } from '../../store/jobs/members.ts';
import type { NewJob, OrderedJobs } from '../../store/jobs/new-jobs.ts';
import { changedFields, planFieldChange } from './changed-fields.ts';

export interface JobSteps {
  steps: UpdateStep[];
  /** Lists what the steps will do if no job starts or ends before they are applied. */
  changes: Record<UpdateOutcome, JobChange[]>;
  unchanged: number;
  /** Counts the `kept` jobs that have no step. */
  keptWithoutStep: number;
  isReordered: boolean;
  /** Identifies how the requested jobs differ from the batch's. It does not depend on the jobs' states. */
  digest: string;
}

/** A requested job, and the batch's job that it matches. */
interface Pair {
  job: NewJob;
  position: number;
  member: Member | undefined;
  fields: (keyof JobSpec)[];
}

/** Comparing yields to the event loop after this many jobs, so that a huge batch does not block other requests. */
const JOBS_PER_YIELD = 5000;

/** A running job is not final, because it may be queued or dead by the time that the update reaches it. */
const isFinal = ({ state, hasLanded, wasRemoved }: Member): boolean =>
  hasLanded || !(state === 'queued' || state === 'running' || state === 'dead' || wasRemoved);

const isUnstarted = ({ state, hasStarted }: Member): boolean => state === 'queued' && !hasStarted;
const isAscending = (numbers: number[]): boolean => numbers.every((n, i) => n > (numbers[i - 1] ?? -Infinity));

function outcomeOf({ member, fields }: Pair): UpdateOutcome | undefined {
  if (!member || member.wasRemoved) return 'added';
  if (fields.length === 0) return undefined;
  if (isFinal(member) || member.state === 'running') return 'kept';
  return member.state === 'dead' ? 'requeued' : 'changed';
}

/**
 * Jobs cannot deadlock as long as every wait follows one order. So if a job joins the order or moves in it, all the
 * jobs that can still run take their places again. `pairs` are in the requested order.
 */
function needsNewOrder(pairs: Pair[]): boolean {
  const isMoved = ({ member, fields }: Pair): boolean =>
    !member || member.wasRemoved || (!isFinal(member) && (fields.includes('stage') || fields.includes('depends_on')));
  const unstarted = pairs.flatMap(({ member }) => (member && isUnstarted(member) ? member.order : []));
  return pairs.some(isMoved) || !isAscending(unstarted);
}

function stepFor({ job, position, member, fields }: Pair, isReordered: boolean, filePosition?: number): UpdateStep[] {
  if (!member) return [{ add: job, position, filePosition }];
  const { key, stage, depends_on } = job.spec;
  const edit: JobEdit = { id: member.id, filePosition, key: key === member.key ? undefined : key };
  if (!isFinal(member)) {
    if (fields.length > 0 || member.wasRemoved) edit.change = planFieldChange(member, job.spec, fields);
    if (isReordered) edit.place = { stage, depends_on, old_depends_on: member.spec.depends_on };
  }
  return (edit.change ?? edit.place ?? edit.key ?? filePosition) === undefined ? [] : [{ edit }];
}

/** Works out the steps that turn a batch's `members` into the requested jobs. `matches` comes from `matchJobs`. */
export async function planJobSteps(
  { newJobs, order }: OrderedJobs,
  matches: (Member | undefined)[],
  members: Member[],
): Promise<JobSteps> {
  const pairs: Pair[] = [];
  const hash = createHash('sha256');
  for (const [position, job] of newJobs.entries()) {
    const member = matches[position];
    const fields = member ? changedFields(member.spec, job.spec) : [];
    hash.update(JSON.stringify(member ? [member.id, fields.map((field) => [field, job.spec[field]])] : job.spec));
    if (pairs.push({ job, position, member, fields }) % JOBS_PER_YIELD === 0) await setImmediate();
  }
  const ordered = order.map((position) => pairs[position] as Pair);
  const isReordered = needsNewOrder(ordered);
  // Jobs without keys may be matched by position next time, so their stored positions must follow the request.
  const keyless = pairs.filter(({ job }) => job.spec.key === undefined);
  const isRenumbered = !isAscending(keyless.map(({ member }) => member?.position ?? Number.NaN));
  const steps = ordered.flatMap((pair) =>
    stepFor(pair, isReordered, isRenumbered && pair.job.spec.key === undefined ? pair.position : undefined),
  );

  const changes: JobSteps['changes'] = { added: [], changed: [], requeued: [], skipped: [], kept: [] };
  const record = (outcome: UpdateOutcome, member: Member | undefined, key: string | undefined, fields: string[]) =>
    changes[outcome].push({ id: member?.id ?? null, key: key ?? null, state: member?.state ?? null, fields });
  let [unchanged, keptWithoutStep] = [0, 0];
  for (const pair of pairs) {
    const outcome = outcomeOf(pair);
    if (outcome) record(outcome, pair.member, pair.job.spec.key, pair.fields);
    else unchanged += 1;
    if (outcome === 'kept' && pair.member && isFinal(pair.member)) keptWithoutStep += 1;
  }

  const matched = new Set(matches);
  const unlisted = members.filter((member) => !matched.has(member) && !['skipped', 'cancelled'].includes(member.state));
  for (const member of unlisted) {
    record(isUnstarted(member) ? 'skipped' : 'kept', member, member.key, []);
    if (isUnstarted(member)) steps.push({ remove: member.id });
    else keptWithoutStep += 1;
  }
  const lastSteps = isReordered ? placeUnlisted(unlisted, newJobs) : [];
  return {
    steps: steps.concat(lastSteps),
    changes,
    unchanged,
    keptWithoutStep,
    isReordered,
    digest: hash.digest('hex'),
  };
}

/** A started job that is no longer listed may still wait for its dependencies, so it moves behind them. */
function placeUnlisted(unlisted: Member[], newJobs: NewJob[]): UpdateStep[] {
  const stages = new Map(newJobs.map(({ spec }) => [spec.key, spec.stage ?? 0]));
  const remaining = unlisted.filter((member) => !isFinal(member) && !isUnstarted(member));
  return remaining
    .sort((a, b) => a.order - b.order)
    .flatMap(({ id, key, spec: { depends_on = [], stage: own = 0 } }) => {
      const stage = depends_on.reduce((latest, name) => Math.max(latest, stages.get(name) ?? own), own);
      stages.set(key, stage);
      return depends_on.length > 0 ? { edit: { id, place: { stage, depends_on, old_depends_on: depends_on } } } : [];
    });
}
