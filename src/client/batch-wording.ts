// What both the terminal and the dashboard say about a batch's update, estimate, savings and publication.
import type { UpdateOutcome } from '../jobs/batch-update.ts';
import type { Estimate } from '../jobs/estimate.ts';
import type { Batch } from '../jobs/job.ts';
import type { Publication, PublicationPlan } from '../jobs/publication.ts';
import type { Report } from '../jobs/report.ts';
import { counted, dollars, timeSpan } from './format.ts';

export const UPDATE_OUTCOME_NAMES: Record<UpdateOutcome, string> = {
  added: 'added',
  changed: 'changed',
  requeued: 'requeued',
  skipped: 'skipped',
  kept: 'kept as before',
};

/** Such as `3 jobs changed, 2 jobs requeued`. */
export function formatUpdateCounts(count: (outcome: UpdateOutcome) => number): string {
  const parts = (Object.entries(UPDATE_OUTCOME_NAMES) as [UpdateOutcome, string][])
    .filter(([outcome]) => count(outcome) > 0)
    .map(([outcome, name]) => `${counted(count(outcome), 'job')} ${name}`);
  return parts.join(', ') || 'no job changed';
}

export function formatEstimate(
  { counts, budget_usd = Infinity, budget_tokens = Infinity }: Batch,
  { cost_usd, tokens, remaining_ms, concurrency }: Estimate,
): { cost: string; time: string; isOverBudget: boolean } {
  return {
    cost: `${cost_usd === null ? '' : `about ${dollars(cost_usd)}, `}about ${counted(tokens, 'token')} for the whole batch`,
    time: `about ${timeSpan(remaining_ms / 1000)} for ${counted(counts.queued, 'more job')}, ${concurrency} at a time, if no rate limit slows them`,
    isOverBudget: (cost_usd ?? 0) > budget_usd || tokens > budget_tokens,
  };
}

export type SavingRow = [feature: string, amount: string, basis: string];

/** Lists `transform` and `escalate` only where they made a difference, because most batches have neither. */
export function savingRows({ caching, transform, escalation }: Report['savings']): SavingRow[] {
  function row(feature: string, { usd, known_usd, is_estimate }: typeof caching, detail: string): SavingRow {
    const basis = `${is_estimate ? 'an estimate' : 'measured'}: ${detail}`;
    if (usd !== null) return [feature, dollars(usd), basis];
    if (known_usd !== undefined)
      return [feature, dollars(known_usd), `${basis}; it leaves out calls with no recorded price`];
    return [
      feature,
      'unknown',
      `${is_estimate ? 'a price or a job to compare with' : 'a price'} is missing: ${detail}`,
    ];
  }
  const moved = `against the last model alone; ${counted(escalation.escalated_jobs, 'job')} moved up`;
  return [
    row('caching', caching, 'against the same calls with no cache'),
    ...(transform.jobs > 0 ? [row('transform', transform, `${counted(transform.jobs, 'job')} needed no agent`)] : []),
    ...(escalation.usd || escalation.escalated_jobs > 0 ? [row('escalate', escalation, moved)] : []),
  ];
}

export const countParts = ({ parts, base }: PublicationPlan): string =>
  `${counted(parts.length, 'part')}${base ? ` for ${base}` : ''}`;

const PUBLICATION_STATES = { running: 'Publishing', done: 'Published', failed: 'Failed to publish' };

/** Such as `Published 3 parts for main`. */
export function formatPublication(publication: Publication): string {
  const { state, parts } = publication;
  const opened = parts.filter(({ url }) => url).length;
  if (state === 'failed' && opened > 0 && opened < parts.length)
    return `Only ${opened} of ${countParts(publication)} ${opened === 1 ? 'has' : 'have'} a pull request`;
  return `${PUBLICATION_STATES[state]}${parts.length > 0 || state === 'done' ? ` ${countParts(publication)}` : ''}`;
}

/** Returns a publication's error, unless it only repeats that of a part. */
export const ownErrorOf = ({ error, parts }: Publication): string | null =>
  parts.some((part) => part.error && error?.includes(part.error)) ? null : error;
