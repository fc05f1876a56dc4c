import { createHash } from 'node:crypto';
import { routeKey } from '../../jobs/routes.ts';
import type { Pattern } from '../../jobs/scope/pattern.ts';
import { scopeLocksOf } from '../../jobs/scope/scope.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import { STORED_JOB_FIELDS } from '../keys.ts';
import { budgetFields } from '../records.ts';

/** This is a job that has no record yet. */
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
  createHash('sha256').update(`${repo}\0${branch}`).digest('hex').slice(0, 32);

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
    priority: spec.priority,
    [STORED_JOB_FIELDS.route_key]: routeKey(spec),
    [STORED_JOB_FIELDS.branch_digest]: scopeLocks.length > 0 && branchDigest(spec),
    [STORED_JOB_FIELDS.scope_locks]: scopeLocks.length > 0 && JSON.stringify(scopeLocks),
    locks: (spec.locks?.length ?? 0) > 0 && JSON.stringify(spec.locks),
    ...budgetFields(spec),
  };
}

/** Returns the initial fields of a job's record as JSON, for lua/lib/jobs/new-jobs.lua. */
export function initialFields({ id, spec }: NewJob, extra: object = {}): string {
  const fields = { id, run_at: spec.run_at && Date.parse(spec.run_at), ...specFields(spec), ...extra };
  return JSON.stringify(fields, (_name, value: unknown) => (value === false ? undefined : value));
}
