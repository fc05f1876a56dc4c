import { isBatchId } from '../../../client/ids.ts';
import { SetupError } from '../../../config/setup-error.ts';
import { isId } from '../../../jobs/ids.ts';
import { REMEDIES } from '../../../jobs/remedies.ts';
import type { Retry } from '../../../jobs/retry.ts';
import { REASONS } from '../../../jobs/states.ts';
import type { ValidationIssue } from '../../../jobs/validation.ts';
import type { JsonOption } from '../../format/output.ts';
import { reasonNamed } from '../../options.ts';
import { explainRevival, type RevivalOptions, revivalOf } from '../retry-options.ts';
import { submissionOf } from '../run/submission.ts';
import { cronOf, type TimeOfDay } from './times.ts';

export interface AddOptions extends JsonOption, RevivalOptions {
  at?: TimeOfDay;
  days?: number[];
  cron?: string;
  timezone?: string;
  /** In minutes. */
  window?: number;
  retry?: string[];
  submit?: string;
  repo?: string;
  maxConcurrent?: number;
}

interface Spec {
  body: object;
  warnings: string[];
  /** Puts a fault in the body in terms of the option or the line that caused it. */
  formatIssue: (issue: ValidationIssue) => string;
}

/** The schedule that the options describe. */
export async function specOf(options: AddOptions): Promise<Spec> {
  const { at, days, timezone } = options;
  const cron = at ? cronOf(at, days) : options.cron;
  if (cron === undefined) throw new SetupError('Say when it runs, with --at 03:00 or --cron "0 3 * * *".');
  const task = await taskOf(options);
  return {
    body: { cron, timezone, window_minutes: options.window, max_concurrent: options.maxConcurrent, ...task.body },
    warnings: task.warnings,
    formatIssue({ path: [field, ...path], detail }) {
      if (field === 'retry' || field === 'submit') return task.formatIssue({ path, detail });
      return field ? `--${String(field).replace('_minutes', '').replaceAll('_', '-')}: ${detail}` : detail;
    },
  };
}

async function taskOf(options: AddOptions): Promise<Spec> {
  const { retry, submit, repo } = options;
  const revival = revivalOf(options);
  if (retry) {
    const body = { retry: { ...selectionOf(retry), ...revival } };
    return { body, warnings: [], formatIssue: (issue) => explainRevival(issue, options) };
  }
  if (submit === undefined) throw new SetupError('Say what it does, with --retry all or --submit FILE.');
  if (Object.values(revival).some((value) => value !== undefined)) {
    throw new SetupError(
      '--message, --from, --limit and changes to jobs go with --retry. Put the rest in the batch file.',
    );
  }
  const { batch, ...rest } = await submissionOf(submit, { repo }, process.cwd());
  return { body: { submit: batch }, ...rest };
}

/** Reasons narrow the choice, but beside `all` they widen it to those that it would leave out. */
function selectionOf(words: string[]): Retry {
  const isAll = (word: string): boolean => word.toLowerCase() === 'all';
  const job_ids = words.filter((word) => isId('job', word));
  const [batch_id, otherBatch] = new Set(words.filter(isBatchId));
  const named = words.flatMap((word) => reasonNamed(word) ?? []);
  const unknown = words.find((word) => !isAll(word) && !isId('job', word) && !isBatchId(word) && !reasonNamed(word));
  if (unknown) {
    throw new SetupError(
      `--retry: "${unknown}" is not "all", an id or a reason. The reasons are: ${REASONS.join(', ')}.`,
    );
  }
  if (otherBatch) throw new SetupError('--retry takes one batch. Add a schedule for each, or give "all".');

  const all = words.some(isAll);
  const reasons = REASONS.filter((reason) => named.includes(reason) || (all && !REMEDIES[reason].needsHuman));
  return {
    batch_id,
    ...(job_ids.length > 0 && { job_ids }),
    ...(named.length > 0 ? { reasons } : all && { all }),
  };
}
