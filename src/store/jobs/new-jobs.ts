import { hash } from 'node:crypto';
import { routeKey } from '../../jobs/routes.ts';
import type { Pattern } from '../../jobs/scope/pattern.ts';
import { scopeLocksOf } from '../../jobs/scope/scope.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import { STORED_JOB_FIELDS } from '../keys.ts';
import { budgetFields } from '../records.ts';

/** A job that has no record yet. */
export interface NewJob {
  id: string;
  spec: JobSpec;
}

/** Holds a batch's jobs as they were submitted. `order` lists their positions in the order that `orderJobs` chose. */
export interface OrderedJobs {
  newJobs: NewJob[];
  order: number[];
}

/** Identifies a repository's branch in Redis keys. */
export const branchDigest = ({ repo, branch }: { repo?: string; branch?: string }): string =>
  hash('sha256', `${repo}\0${branch}`).slice(0, 32);

/** Encodes a pattern for lua/lib/scheduling/globs.lua. */
export const encodePattern = (pattern: Pattern): string =>
  JSON.stringify(
    pattern.map((part) => (part.kind === 'name' ? [part.name] : part.kind === 'wild' ? [part.head, part.tail] : [])),
  );

/**
 * Returns the field for a job's spec, and separate fields for the parts that scripts need, so that no script has to
 * parse a prompt. A value of false removes that field.
 */
export function specFields(spec: JobSpec): Record<string, unknown> {
  const scopeLocks =
    spec.repo && spec.scope
      ? scopeLocksOf(spec.scope).map(({ mode, pattern }) => ({ mode, shape: encodePattern(pattern) }))
      : [];
  return {
    spec: JSON.stringify(spec),
    instructions_key: false,
    priority: spec.priority,
    [STORED_JOB_FIELDS.route_key]: routeKey(spec),
    [STORED_JOB_FIELDS.branch_digest]: scopeLocks.length > 0 && branchDigest(spec),
    [STORED_JOB_FIELDS.scope_locks]: scopeLocks.length > 0 && JSON.stringify(scopeLocks),
    locks: (spec.locks?.length ?? 0) > 0 && JSON.stringify(spec.locks),
    ...budgetFields(spec),
  };
}

export const runAtField = ({ run_at }: JobSpec): object => ({ run_at: run_at !== undefined && Date.parse(run_at) });

/** Returns the initial fields of a job's record as JSON, for lua/lib/jobs/new-jobs.lua. */
export function initialFields({ id, spec }: NewJob, extra: object = {}): string {
  const fields = { id, ...runAtField(spec), ...specFields(spec), ...extra };
  return JSON.stringify(fields, (_name, value: unknown) => (value === false ? undefined : value));
}

/** Shorter instructions stay in each job's spec. */
const MIN_SHARED_LENGTH = 1024;

/**
 * Returns a function that takes long instructions out of a job's spec, so that the batch stores them once. It gives
 * the fields that refer to them, with the text itself only for the first job that has it.
 */
function instructionSharer(): (spec: JobSpec) => { spec: JobSpec; fields?: object } {
  const sent = new Set<string>();
  return (whole) => {
    const { instructions = '', ...spec } = whole;
    if (instructions.length < MIN_SHARED_LENGTH) return { spec: whole };
    const json = JSON.stringify(instructions);
    const key = `instructions:${hash('sha256', json).slice(0, 32)}`;
    const isFirst = !sent.has(key);
    sent.add(key);
    return { spec, fields: { instructions_key: key, instructions: isFirst && json } };
  };
}

/**
 * Yields the initial fields of a batch's jobs, in order. Each job gets three numbers, counted from `first`. `seq` is its
 * position in listings, as submitted. `order` is its position in the queue for a scope. `frontier` is the lowest `seq`
 * that has no record until this job has one.
 */
export function* encodeJobs(
  batchId: string,
  { newJobs, order }: OrderedJobs,
  first: number,
  schedule?: string,
): Generator<string> {
  const shareInstructions = instructionSharer();
  let frontier = 0;
  const isEncoded = new Uint8Array(newJobs.length);
  for (const [index, position] of order.entries()) {
    const newJob = newJobs[position] as NewJob;
    const { key, stage = 0, depends_on } = newJob.spec;
    const numbers = { seq: first + position, order: first + index, frontier: first + frontier };
    const { spec, fields } = shareInstructions(newJob.spec);
    const placement = { batch_id: batchId, key, stage, depends_on, schedule, ...numbers };
    yield initialFields({ id: newJob.id, spec }, { ...placement, ...fields });
    isEncoded[position] = 1;
    while (isEncoded[frontier]) frontier += 1;
  }
}
