import { createHash } from 'node:crypto';
import { routeKey } from '../../jobs/routes.ts';
import type { Pattern } from '../../jobs/scope/pattern.ts';
import { scopeLocksOf } from '../../jobs/scope/scope.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import { budgetFields } from '../records.ts';

/** A job that has no record yet. */
export interface NewJob {
  id: string;
  spec: JobSpec;
}

/** Jobs for a batch, as they were written, and their positions in the order that `orderJobs` fixed. */
export interface OrderedJobs {
  newJobs: NewJob[];
  order: number[];
}

/** Names a branch of a repository in keys. */
export const branchDigest = ({ repo, branch }: { repo?: string; branch?: string }): string =>
  createHash('sha256').update(`${repo}\0${branch}`).digest('hex').slice(0, 32);

/** As lua/lib/overlap.lua reads it. */
const shapeOf = (pattern: Pattern): string =>
  JSON.stringify(
    pattern.map((part) => (part.kind === 'name' ? [part.name] : part.kind === 'wild' ? [part.head, part.tail] : [])),
  );

/** A job's spec, and beside it the parts that scripts need, so that none has to parse a prompt. False removes one. */
export function specFields(spec: JobSpec): Record<string, unknown> {
  const claims =
    spec.repo && spec.scope
      ? scopeLocksOf(spec.scope).map(({ mode, pattern }) => ({ mode, shape: shapeOf(pattern) }))
      : [];
  return {
    spec: JSON.stringify(spec),
    priority: spec.priority,
    lane: routeKey(spec),
    domain: claims.length > 0 && branchDigest(spec),
    claims: claims.length > 0 && JSON.stringify(claims),
    locks: (spec.locks?.length ?? 0) > 0 && JSON.stringify(spec.locks),
    ...budgetFields(spec),
  };
}

/** The first fields of a job's record, as lua/lib/create.lua takes them. */
export function firstFields({ id, spec }: NewJob, more: object = {}): string {
  const fields = { id, run_at: spec.run_at && Date.parse(spec.run_at), ...specFields(spec), ...more };
  return JSON.stringify(fields, (_name, value: unknown) => (value === false ? undefined : value));
}
