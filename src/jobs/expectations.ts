import { normalizeScope } from './scope/scope.ts';
import type { JobSpec } from './submission.ts';

type Fields = Partial<Pick<JobSpec, 'scope' | 'setup' | 'changes' | 'verify_in'>>;

export const hasWriteScope = ({ scope }: Fields): boolean => !!scope && normalizeScope(scope).write.length > 0;

export const isReadOnly = (spec: Fields): boolean => !!spec.scope && !hasWriteScope(spec);

/** A retry can narrow a scope to read-only, and the job is then no longer expected to change a file. */
export const shouldChangeFiles = (spec: Fields): boolean =>
  (spec.changes === 'required' || spec.changes === 'expected') && !isReadOnly(spec);

/**
 * The defaults of the checks. They are stored at submission, so a job without them predates these checks,
 * and runs as it did then.
 */
export const checkDefaults = (spec: Fields, isBuiltInWriter: boolean): Pick<JobSpec, 'changes' | 'verify_in'> => ({
  changes: spec.changes ?? (isBuiltInWriter && hasWriteScope(spec) ? 'expected' : 'optional'),
  verify_in: spec.verify_in ?? (spec.setup ? 'clean' : 'workspace'),
});

/** Without an attempt for each entry of `escalate`, its last models would never be tried. */
export const attemptsToEscalate = ({ max_attempts = 1, escalate = [] }: Partial<JobSpec>): number =>
  Math.max(max_attempts, escalate.length + 1);
