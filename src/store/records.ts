import type { LastUpdate } from '../jobs/batch-update.ts';
import type { Batch, Job, JobError, Unconfirmed, Usage } from '../jobs/job.ts';
import { isRejection } from '../jobs/rejections.ts';
import { resultCountsOf } from '../jobs/result-counts.ts';
import type { JobState, Wait } from '../jobs/states.ts';
import type { BatchPatch, BatchSpec, JobSpec } from '../jobs/submission.ts';
import { fromNanoUsd, toCost, toNanoUsd } from '../jobs/usage.ts';
import type { Candidate } from './jobs/pipeline-state.ts';
import { publicationIn } from './publication-records.ts';
import { syncIn } from './sync-records.ts';

/** This is a job's hash. Redis stores every value as text, and a counter that is still zero is absent. */
export type JobRecord = { id: string; spec: string; state: JobState; waiting_on?: Wait } & Partial<
  Record<string, string>
>;

export type BatchRecord = Partial<Record<string, string>> & Pick<Batch, 'id' | 'state' | 'counts'> & { spec: string };

type Hash = Partial<Record<string, string>>;

export const numberIn = (record: Hash, field: string): number => Number(record[field] ?? 0);
export const jsonIn = <Value>(record: Hash, field: string): Value | undefined =>
  record[field] === undefined ? undefined : (JSON.parse(record[field]) as Value);
/** Reads a list or a hash that a script has added to a record's own fields. */
const tableIn = (record: Hash, field: string): Record<string, string> | undefined =>
  record[field] as Record<string, string> | undefined;
const optionalNumberIn = (record: Hash, field: string): number | undefined =>
  record[field] === undefined ? undefined : Number(record[field]);

/** Long instructions are stored apart from the spec, once for the batch. A script adds them to the record. */
export function specOf(record: JobRecord): JobSpec {
  const spec = JSON.parse(record.spec) as JobSpec;
  if (record.instructions) spec.instructions = JSON.parse(record.instructions) as string;
  return spec;
}

/** Returns the fields that the gate reads as an account's budgets. A value of false removes that budget. */
export function budgetFields(budgets: { budget_usd?: number | null; budget_tokens?: number | null }): object {
  const { budget_usd: usd, budget_tokens: tokens } = budgets;
  return {
    ...(usd !== undefined && { budget_nano_usd: usd !== null && String(toNanoUsd(usd)) }),
    ...(tokens !== undefined && { budget_tokens: tokens !== null && String(tokens) }),
  };
}

/** Returns the fields for a batch's limits. A limit of null becomes false, which removes its field. */
export const limitFields = ({ max_concurrent, ...budgets }: Omit<BatchPatch, 'paused'>): object => ({
  ...budgetFields(budgets),
  max_concurrent: max_concurrent === null ? false : max_concurrent,
});

const toTime = (ms: string | number): string => new Date(Number(ms)).toISOString();
export const timeIn = (record: Hash, field: string): string | null => (record[field] ? toTime(record[field]) : null);

type StoredError = Omit<JobError, 'at'> & { at: number };
const toError = ({ reason, message, at }: StoredError): JobError => ({ reason, message, at: toTime(at) });

function usageIn(record: Hash, prefix = ''): Usage {
  const count = (field: string): number => numberIn(record, prefix + field);
  return {
    input_tokens: count('input_tokens'),
    cache_read_tokens: count('cache_read_tokens'),
    cache_write_tokens: count('cache_write_tokens'),
    output_tokens: count('output_tokens'),
    ...toCost(count('nano_usd'), count('unpriced_calls') > 0),
  };
}

/** lua/lib/gate/billing.lua counts a reviewer's calls twice: in the totals, and in fields that start with `review_`. */
const reviewUsageIn = (record: Hash): Usage | undefined =>
  record.review_calls ? usageIn(record, 'review_') : undefined;

export function spendingIn(record: Hash): { usage: Usage; unconfirmed: Unconfirmed } {
  return {
    usage: usageIn(record),
    unconfirmed: {
      calls: numberIn(record, 'unconfirmed_calls'),
      tokens: numberIn(record, 'unconfirmed_tokens'),
      cost_usd: record.unpriced_calls ? null : fromNanoUsd(numberIn(record, 'unconfirmed_nano_usd')),
    },
  };
}

function rejectedWorkIn(record: JobRecord, lastError: JobError | undefined): Job['rejected_work'] {
  if (record.state !== 'dead' || !lastError || !isRejection(lastError)) return undefined;
  const candidate = jsonIn<Candidate>(record, 'candidate');
  return candidate && { text: candidate.answer.text, flags: candidate.flags };
}

export function toJob(record: JobRecord): Job {
  const spec = specOf(record);
  const treeUsage = tableIn(record, 'tree_usage');
  const errors = (jsonIn<StoredError[]>(record, 'errors') ?? []).map(toError);
  return {
    id: record.id,
    state: record.state,
    ...spec,
    key: record.key ?? spec.key ?? null,
    batch_id: record.batch_id ?? null,
    parent_id: record.parent_id ?? null,
    branch: spec.branch ?? null,
    waiting_on: record.waiting_on ?? null,
    waiting_detail: record.waiting_detail ?? null,
    wake_at: timeIn(record, 'wake_at'),
    blocked_by: Object.values(tableIn(record, 'blocked_by') ?? {}),
    created_at: toTime(numberIn(record, 'created_at')),
    started_at: timeIn(record, 'started_at'),
    ended_at: timeIn(record, 'ended_at'),
    ran_ms: numberIn(record, 'ms_running'),
    running_since: record.state === 'running' ? timeIn(record, 'moved_at') : null,
    failed_attempts: numberIn(record, 'failed_attempts'),
    escalations: optionalNumberIn(record, 'escalations'),
    turns: numberIn(record, 'turns'),
    progress: jsonIn(record, 'progress') ?? null,
    ...spendingIn(record),
    review_usage: reviewUsageIn(record),
    usage_with_children: treeUsage && spendingIn(treeUsage).usage,
    commits: jsonIn(record, 'commits'),
    result: record.state === 'succeeded' ? (jsonIn(record, 'result') ?? null) : null,
    verify_output:
      record.state === 'dead' && errors.at(-1)?.reason === 'review_rejected'
        ? jsonIn(record, 'verify_output')
        : undefined,
    rejected_work: rejectedWorkIn(record, errors.at(-1)),
    last_error: errors.at(-1) ?? null,
    errors,
  };
}

function pauseReasonOf({ paused, first_deaths, first_reason }: BatchRecord, { canary }: BatchSpec): string | undefined {
  if (paused === 'canary')
    return `Its canary (${canary} of its jobs) has ended. Look at the results, and then resume it.`;
  if (paused === 'deaths')
    return `Its first ${first_deaths} jobs all died of ${first_reason}. Fix the cause and retry them, or resume it anyway.`;
  return paused && 'It was paused on request.';
}

function lastUpdateIn(record: BatchRecord): LastUpdate | undefined {
  if (!record.updated_at) return undefined;
  return {
    at: toTime(record.updated_at),
    in_progress: record.updating !== undefined,
    added: numberIn(record, 'update_added'),
    changed: numberIn(record, 'update_changed'),
    requeued: numberIn(record, 'update_requeued'),
    skipped: numberIn(record, 'update_skipped'),
    kept: numberIn(record, 'update_kept'),
  };
}

export function toBatch(record: BatchRecord): Batch {
  const spec = JSON.parse(record.spec) as BatchSpec;
  const hasFailed = record.state === 'incomplete' || record.paused === 'deaths';
  const error =
    hasFailed &&
    (jsonIn<StoredError>(record, 'branch_error') ??
      jsonIn<StoredError>(record, 'sync_error') ??
      jsonIn<StoredError>(record, 'check_error') ??
      jsonIn<StoredError>(record, 'error'));
  const waiting = Object.entries(tableIn(record, 'waiting') ?? {}).map(([wait, count]) => [wait, Number(count)]);
  return {
    id: record.id,
    state: record.state,
    ...spec,
    name: spec.name ?? null,
    branch: spec.branch ?? null,
    budget_usd: record.budget_nano_usd === undefined ? undefined : fromNanoUsd(numberIn(record, 'budget_nano_usd')),
    budget_tokens: optionalNumberIn(record, 'budget_tokens'),
    max_concurrent: optionalNumberIn(record, 'max_concurrent'),
    paused: record.paused !== undefined,
    pause_reason: pauseReasonOf(record, spec) ?? null,
    verifying: record.final_verify_state === 'queued' || record.final_verify_state === 'running',
    final_verify_passed: record.checked && record.checked === record.changes ? !record.check_error : null,
    counts: record.counts,
    result_counts: resultCountsOf(record.counts.succeeded, (tag) => numberIn(record, `results_${tag}`)),
    waiting: Object.fromEntries(waiting),
    waiting_detail: record.waiting_detail ?? null,
    ...spendingIn(record),
    review_usage: reviewUsageIn(record),
    last_error: error ? toError(error) : null,
    last_update: lastUpdateIn(record),
    publication: publicationIn(record),
    sync: syncIn(record),
    created_at: toTime(numberIn(record, 'created_at')),
    ended_at: timeIn(record, 'ended_at'),
  };
}
