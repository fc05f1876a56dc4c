import { counted, dollars, oneLine } from '../client/format.ts';
import { retryJobStep } from '../client/next-steps/retry-steps.ts';
import { type Step, step } from '../client/next-steps/steps.ts';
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

const hint = ({ label, command }: Step): string => `${label}: ${command}`;
const statusHint = (label: string, id: string | null): string => hint(step.status(label, String(id)));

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
      ? ['Its canary has ended.', statusHint('Look at the results', id)]
      : ['Its first jobs all died for the same reason.', hint(step.failures(String(id)))];
  return alert(title, cause, ...summaryOf(event), look, `Then correct the batch, or continue with: ${resume}`);
}

const describeParking = ({ data }: EventContext): Description =>
  alert(
    `Provider ${quote(data.provider)} ${data.waiting_on === 'quota' ? 'has run out of quota' : 'is not taking calls'}`,
    data.detail !== undefined && quote(data.detail),
    'Its jobs wait and lose nothing. They resume by themselves when a probe call succeeds.',
    hint(step.limits('See the time of the next probe')),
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
        ? hint(step.flags(String(event.batch_id)))
        : statusHint('See the results', event.batch_id),
    ),
  'batch.incomplete': (event) =>
    alert(
      `${batchName(event)} is incomplete`,
      ...summaryOf(event),
      statusHint('See what failed', event.batch_id),
      hint(step.recheck('Then continue', String(event.batch_id))),
    ),
  'batch.cancelled': (event) =>
    info(`${batchName(event)} was cancelled`, ...summaryOf(event), statusHint('See what had landed', event.batch_id)),
  'batch.paused': describePause,
  'batch.resumed': (event) => info(`${batchName(event)} has resumed`, 'There is nothing to do.'),
  'batch.created': (event) => info(`${batchName(event)} was accepted`, statusHint('Follow it', event.batch_id)),
  'job.succeeded': (event) => info(`${jobName(event)} succeeded`, statusHint('See its result', event.job_id)),
  'job.dead': (event) =>
    alert(
      `${jobName(event)} is dead`,
      failure(event.data.reason, event.data.message),
      REMEDIES[event.data.reason as Reason]?.hint,
      event.job && `Its work is kept. ${hint(retryJobStep(event.job, event.batch))}`,
    ),
  'provider.parked': describeParking,
  'provider.resumed': ({ data }) =>
    info(`Provider ${quote(data.provider)} has resumed`, 'Its jobs continue. There is nothing to do.'),
  'budget.exhausted': describeBudget,
  'publication.done': (event) =>
    info(
      `${batchName(event)} was published`,
      ...partsOf(event),
      statusHint('See its branches and pull requests', event.batch_id),
    ),
  'publication.failed': (event) =>
    alert(
      `${batchName(event)} could not be published`,
      event.batch?.publication?.error && quote(event.batch.publication.error),
      // Publishing with other options would close the pull requests, and the status gives the command with the same ones.
      statusHint('What was done is kept. Fix the cause, and see how to publish again', event.batch_id),
    ),
  'schedule.fired': ({ data }) =>
    info(`Schedule ${quote(data.schedule)} has started a run`, 'See its runs with: sluice schedule list'),
};

/** Says what happened, and what to do about it. */
export const describeEvent = (event: EventContext): Description => DESCRIBERS[event.type as NotifyEvent](event);
