import { isBatchId } from '../../../client/ids.ts';
import { SetupError } from '../../../config/setup-error.ts';
import { isId } from '../../../jobs/ids.ts';
import { REMEDIES } from '../../../jobs/remedies.ts';
import type { Retry } from '../../../jobs/retry.ts';
import { REASONS } from '../../../jobs/states.ts';
import type { ValidationIssue } from '../../../jobs/validation.ts';
import type { JsonOption } from '../../format/output.ts';
import { findReason } from '../../options/common.ts';
import { formatRetryIssue, type RetryFlags, toRetryFields } from '../../options/retry.ts';
import { type TimeOfDay, toCron } from '../../options/times.ts';
import { buildSubmission } from '../run/submission.ts';

export interface AddOptions extends JsonOption, RetryFlags {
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

interface ScheduleRequest {
  body: object;
  warnings: string[];
  /** Formats a validation issue in the body as a message that names the option or line that caused it. */
  formatIssue: (issue: ValidationIssue) => string;
}

/** Builds the request that creates a schedule from the options. */
export async function buildScheduleRequest(options: AddOptions): Promise<ScheduleRequest> {
  const { at, days, timezone } = options;
  const cron = at ? toCron(at, days) : options.cron;
  if (cron === undefined) throw new SetupError('Say when the schedule runs, with --at 03:00 or --cron "0 3 * * *".');
  const action = await buildAction(options);
  return {
    body: { cron, timezone, window_minutes: options.window, max_concurrent: options.maxConcurrent, ...action.body },
    warnings: action.warnings,
    formatIssue({ path: [field, ...path], detail }) {
      if (field === 'retry' || field === 'submit') return action.formatIssue({ path, detail });
      return field ? `--${String(field).replace('_minutes', '').replaceAll('_', '-')}: ${detail}` : detail;
    },
  };
}

async function buildAction(options: AddOptions): Promise<ScheduleRequest> {
  const { retry, submit, repo } = options;
  const retryFields = toRetryFields(options);
  if (retry) {
    const body = { retry: { ...parseSelection(retry), ...retryFields } };
    return { body, warnings: [], formatIssue: (issue) => formatRetryIssue(issue, options) };
  }
  if (submit === undefined) throw new SetupError('Say what the schedule does, with --retry all or --submit FILE.');
  if (Object.values(retryFields).some((value) => value !== undefined)) {
    throw new SetupError(
      '--message, --from, --limit and job overrides need --retry. With --submit, set job fields in the batch file.',
    );
  }
  const { batch, ...rest } = await buildSubmission(submit, { repo }, process.cwd());
  return { body: { submit: batch }, ...rest };
}

/** Parses `--retry`. Reasons alone narrow the selection. Next to `all`, they add reasons that `all` would exclude. */
function parseSelection(words: string[]): Retry {
  const isAll = (word: string): boolean => word.toLowerCase() === 'all';
  const job_ids = words.filter((word) => isId('job', word));
  const [batch_id, otherBatch] = new Set(words.filter(isBatchId));
  const named = words.flatMap((word) => findReason(word) ?? []);
  const unknown = words.find((word) => !isAll(word) && !isId('job', word) && !isBatchId(word) && !findReason(word));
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
