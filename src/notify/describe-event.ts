import { counted, dollars, oneLine } from '../client/format.ts';
import { formatCounts, formatResultCounts, formatUsage, nameOf } from '../client/summaries.ts';
import { findErrorLine } from '../jobs/error-line.ts';
import type { Batch, Job, SluiceEvent } from '../jobs/job.ts';
import type { NotifyEvent } from '../jobs/notifications.ts';
import { REMEDIES } from '../jobs/remedies.ts';
import type { Reason } from '../jobs/states.ts';
import type { Description } from './message.ts';

/** An event, with its batch and its job as they are now. Either is missing if it has expired. */
export interface EventContext extends SluiceEvent {
  batch: Batch | undefined;
  job: Job | undefined;
}

type Lines = (string | false | null | undefined)[];

/** With these limits, a message stays under ntfy's 4,096 bytes, which is the lowest limit of any format. */
const MAX_NAME_LENGTH = 80;
const MAX_QUOTE_LENGTH = 300;

const description = (needs_action: boolean, title: string, lines: Lines): Description => ({
  title,
  text: lines.filter(Boolean).join('\n'),
  needs_action,
});
const info = (title: string, ...lines: Lines): Description => description(false, title, lines);
const alert = (title: string, ...lines: Lines): Description => description(true, title, lines);

const quote = (text: unknown): string => oneLine(String(text), MAX_QUOTE_LENGTH);
const failure = (reason: unknown, message: unknown): string =>
  `${quote(reason)}: ${quote(findErrorLine(String(message)).text)}`;

const batchName = ({ batch, batch_id }: EventContext): string =>
  batch?.name ? `Batch ${oneLine(batch.name, MAX_NAME_LENGTH)} (${batch_id})` : `Batch ${batch_id}`;
const jobName = ({ job, job_id }: EventContext): string => `Job ${job ? nameOf(job) : job_id}`;

const summaryOf = ({ batch }: EventContext): Lines => [
  batch && `Jobs: ${formatCounts(batch)}`,
  batch && batch.counts.succeeded > 0 && `Results: ${formatResultCounts(batch.result_counts)}`,
  batch && `Spent: ${formatUsage(batch.usage)}`,
  batch?.branch && `Branch: ${oneLine(batch.branch, MAX_NAME_LENGTH)}`,
  batch?.last_error && `Last error: ${failure(batch.last_error.reason, batch.last_error.message)}`,
];

const partsOf = ({ batch }: EventContext): Lines => [
  batch?.publication && `Parts: ${batch.publication.parts.length}. Warnings: ${batch.publication.warnings.length}.`,
];

function describePause(event: EventContext): Description {
  const { batch_id: id, data } = event;
  const title = `${batchName(event)} is paused`;
  const resume = `sluice resume ${id}`;
  if (data.by === 'user') return info(title, 'It was paused on request.', `Continue with: ${resume}`);
  const [cause, look] =
    data.by === 'canary'
      ? ['Its canary has ended.', `Look at the results with: sluice status ${id}`]
      : ['Its first jobs all died for the same reason.', `See why with: sluice failures ${id}`];
  return alert(title, cause, ...summaryOf(event), look, `Then correct the batch, or continue with: ${resume}`);
}

const describeParking = ({ data }: EventContext): Description =>
  alert(
    `Provider ${quote(data.provider)} ${data.waiting_on === 'quota' ? 'has run out of quota' : 'is not taking calls'}`,
    data.detail !== undefined && quote(data.detail),
    'Its jobs wait and lose nothing. They resume by themselves when a probe call succeeds.',
    'See the time of the next probe with: sluice limits',
  );

function describeBudget(event: EventContext): Description {
  const { account, limit, spent } = event.data;
  const unit = String(event.data.unit);
  const amount = (value: unknown): string =>
    unit === 'usd' ? dollars(Number(value)) : counted(Number(value), 'token');
  const facts = `It is ${amount(limit)}, with ${amount(spent)} spent, and cannot pay for the next call.`;
  if (account === 'day') {
    const raise = `Jobs wait until tomorrow. To continue now, raise it with: sluice limits daily_budget_${unit}=AMOUNT`;
    return alert('The daily budget has run out', facts, raise);
  }
  const [name, id] = account === 'batch' ? [batchName(event), event.batch_id] : [jobName(event), event.job_id];
  const raise = `No work is lost. Raise the budget and continue with: sluice retry ${id} --budget-${unit} AMOUNT`;
  return alert(`${name} has run out of budget`, facts, raise);
}

const DESCRIBERS: Record<NotifyEvent, (event: EventContext) => Description> = {
  'batch.succeeded': (event) =>
    info(
      `${batchName(event)} succeeded`,
      ...summaryOf(event),
      event.batch?.result_counts.flagged
        ? `Read the flagged jobs with: sluice status ${event.batch_id} --flag any`
        : `See the results with: sluice status ${event.batch_id}`,
    ),
  'batch.incomplete': (event) =>
    alert(
      `${batchName(event)} is incomplete`,
      ...summaryOf(event),
      `See what failed with: sluice status ${event.batch_id}`,
      `Then continue with: sluice retry ${event.batch_id}`,
    ),
  'batch.cancelled': (event) =>
    info(
      `${batchName(event)} was cancelled`,
      ...summaryOf(event),
      `See what had landed with: sluice status ${event.batch_id}`,
    ),
  'batch.paused': describePause,
  'batch.resumed': (event) => info(`${batchName(event)} has resumed`, 'There is nothing to do.'),
  'batch.created': (event) =>
    info(`${batchName(event)} was accepted`, `Follow it with: sluice status ${event.batch_id}`),
  'job.succeeded': (event) => info(`${jobName(event)} succeeded`, `See its result with: sluice status ${event.job_id}`),
  'job.dead': (event) =>
    alert(
      `${jobName(event)} is dead`,
      failure(event.data.reason, event.data.message),
      REMEDIES[event.data.reason as Reason]?.hint,
      `Its work is kept. Retry it with: sluice retry ${event.job_id}`,
    ),
  'provider.parked': describeParking,
  'provider.resumed': ({ data }) =>
    info(`Provider ${quote(data.provider)} has resumed`, 'Its jobs continue. There is nothing to do.'),
  'budget.exhausted': describeBudget,
  'publication.done': (event) =>
    info(
      `${batchName(event)} was published`,
      ...partsOf(event),
      `See its branches and pull requests with: sluice status ${event.batch_id}`,
    ),
  'publication.failed': (event) =>
    alert(
      `${batchName(event)} could not be published`,
      event.batch?.publication?.error && quote(event.batch.publication.error),
      `What was done is kept. Fix the cause, and repeat with the same options: sluice publish ${event.batch_id}`,
    ),
  'schedule.fired': ({ data }) =>
    info(`Schedule ${quote(data.schedule)} has started a run`, 'See its runs with: sluice schedule list'),
};

/** Says what happened, and what to do about it. */
export const describeEvent = (event: EventContext): Description => DESCRIBERS[event.type as NotifyEvent](event);
