import { normalizeScope } from '../../jobs/scope/scope.ts';
import type { Reason } from '../../jobs/states.ts';
import { batchJobSchema, type JobSpec } from '../../jobs/submission.ts';
import { sortKeys, truncate } from '../../jobs/text.ts';
import type { FieldChange } from '../../store/jobs/batch-updates.ts';
import type { Member } from '../../store/jobs/members.ts';

type Field = keyof JobSpec;

/** The fields that a user writes, apart from those that identify the job. Planning derives the others. */
const COMPARED = Object.keys(batchJobSchema.shape).filter((name) => !['key', 'base'].includes(name)) as Field[];

/** A job that an earlier release stored lacks these defaults. Each test says whether a new value may be one. */
const LATER_DEFAULTS: Partial<Record<Field, (spec: JobSpec) => boolean>> = {
  changes: ({ changes }) => changes !== 'required',
  verify_in: ({ verify_in, setup }) => verify_in !== 'clean' || setup !== undefined,
};

/** These fields decide a conversation's system prompt, tools and first message, which cannot change later. */
const FIXED_BY_CONVERSATION: Field[] = ['agent', 'attach', 'output_schema'];
/** The same conversation would meet these failures again, whatever is added to it. */
const FAILURES_OF_CONVERSATION: (Reason | undefined)[] = ['context_overflow', 'refused'];
const TASK_FIELDS: Field[] = ['instructions', 'prompt'];
const MODEL_FIELDS: Field[] = ['provider', 'model', 'effort', 'escalate'];
const MAX_SCOPE_LENGTH = 4000;

export const isEqual = (a: unknown, b: unknown): boolean =>
  a === b || (typeof a === 'object' && JSON.stringify(a, sortKeys) === JSON.stringify(b, sortKeys));

/** Returns the fields in which a newly planned job differs from a stored one. */
export const changedFields = (old: JobSpec, spec: JobSpec): Field[] =>
  COMPARED.filter(
    (field) => !isEqual(old[field], spec[field]) && !(old[field] === undefined && LATER_DEFAULTS[field]?.(spec)),
  );

/** Decides how a job continues once these of its fields have changed. */
export function planFieldChange(member: Member, spec: JobSpec, fields: Field[]): FieldChange {
  const includesAny = (names: Field[]): boolean => names.some((name) => fields.includes(name));
  const from = includesAny(FIXED_BY_CONVERSATION) ? 'files' : 'checkpoint';
  // A conversation that has failed at the old task would only pull the agent back to it, and is paid for on every turn.
  const fromIfFailed =
    includesAny(TASK_FIELDS) || FAILURES_OF_CONVERSATION.includes(member.deadReason) ? 'files' : from;
  return {
    spec: { ...spec, base_commit: member.spec.base_commit },
    from,
    fromIfFailed,
    // A transform expects the files as they were before any other ran.
    fromIfDead: fields.includes('transform') ? 'scratch' : fromIfFailed,
    note: describeChange(spec, fields) || undefined,
    resetsEscalations: includesAny(MODEL_FIELDS),
  };
}

/** Returns the message for an agent whose conversation began with the old fields. */
function describeChange({ instructions, prompt, scope }: JobSpec, fields: Field[]): string {
  const writable = scope ? normalizeScope(scope).write.join(', ') || 'no file' : 'any file';
  const parts = [
    fields.includes('instructions') &&
      (instructions
        ? `Your instructions have changed. These replace the earlier ones:\n\n${instructions}`
        : 'The instructions that came before your task no longer apply.'),
    fields.includes('prompt') && `Your task has changed. This replaces the earlier one:\n\n${prompt}`,
    fields.includes('scope') && `Your scope has changed. You may now write: ${truncate(writable, MAX_SCOPE_LENGTH)}`,
  ].filter(Boolean);
  if (parts.length === 0) return '';
  return [...parts, 'Your files are as you left them. Bring them into line, and then give your final answer.'].join(
    '\n\n',
  );
}
