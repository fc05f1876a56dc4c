import type { DeadLetterList } from '../api/routes/dead-letters.ts';
import { formatEstimate, formatPublication, ownErrorOf } from '../client/batch-wording.ts';
import { type Client, listAll } from '../client/client.ts';
import { counted, dollars, oneLine } from '../client/format.ts';
import { pathOf } from '../client/ids.ts';
import { fetchNextSteps } from '../client/next-steps/fetch.ts';
import { step, without } from '../client/next-steps/steps.ts';
import { formatFlagCounts, formatUsage, sizeOf } from '../client/summaries.ts';
import type { Estimate } from '../jobs/estimate.ts';
import type { Batch, Job } from '../jobs/job.ts';
import type { Publication } from '../jobs/publication.ts';
import type { Report } from '../jobs/report.ts';
import type { LimitsView } from '../reports/limits.ts';
import { batchHeading, describeJob, describeParts, formatShortWait, JOB_TEXTS, previewText } from './describe.ts';
import { describeSteps } from './next-steps.ts';
import { QUOTE_NOTICE, truncateLines } from './reply.ts';

const JOBS_SEARCHED = 100;
const BLOCKERS_SEARCHED = 20;
const TEXT_SHOWN = 2000;
/** A report reads every job, so the savings of a larger batch are left to `sluice report`. */
const MAX_JOBS_FOR_SAVINGS = 5000;
const DAEMON_PAUSED = 'The whole daemon is paused.';

export interface StatusSummary {
  item: Job | Batch;
  /** Why waiting longer will not help. Undefined while the work can progress without help. */
  stopped: string | undefined;
  /** The id of what holds a job up, if the next steps are about that instead. */
  blocker?: string;
}

export async function fetchStatusSummary(client: Client, id: string): Promise<StatusSummary> {
  const item = await client<Job | Batch>('GET', pathOf(id));
  return 'counts' in item ? { item, stopped: await whyBatchStopped(client, item) } : summarizeJob(client, item);
}

const isDaemonPaused = async (client: Client): Promise<boolean> =>
  (await client<LimitsView>('GET', '/v1/limits')).paused;

async function whyBatchStopped(client: Client, batch: Batch): Promise<string | undefined> {
  const { counts, waiting, sync } = batch;
  if (batch.publication?.state === 'running') return undefined;
  switch (batch.state) {
    case 'succeeded':
    case 'cancelled':
      return 'The batch has ended.';
    case 'incomplete':
      if (counts.dead > 0) return 'Nothing more can run until the dead jobs are retried, updated or skipped.';
      if (sync?.state === 'failed') return 'The sync has failed.';
      return batch.last_error?.reason === 'landing_failed'
        ? 'Landed work is missing from the branch, or could not be confirmed.'
        : 'Nothing more can run, because final_verify fails. To fix it, submit a job with this batch_id.';
    case 'running':
      if (counts.running > 0 || sync?.state === 'running') return undefined;
      if (batch.paused) return `${batch.pause_reason} To correct the batch first, use \`update\`.`;
      return waiting.paused && (await isDaemonPaused(client)) ? DAEMON_PAUSED : undefined;
  }
}

/** Finds a dead job among a job's direct and indirect dependencies, searching the nearest `BLOCKERS_SEARCHED`. */
async function findDeadBlocker(client: Client, job: Job): Promise<string | undefined> {
  const ids = new Set(job.blocked_by);
  for (const id of ids) {
    const { state, blocked_by } = await client<Job>('GET', pathOf(id));
    if (state === 'dead') return id;
    for (const further of blocked_by) if (ids.size < BLOCKERS_SEARCHED) ids.add(further);
  }
  return undefined;
}

async function summarizeJob(client: Client, item: Job): Promise<StatusSummary> {
  const { state, batch_id, waiting_on } = item;
  if (state === 'running') return { item, stopped: undefined };
  if (state !== 'queued')
    return { item, stopped: state === 'dead' ? "The job's work is saved." : 'The job has ended.' };
  if (waiting_on === 'paused' && (await isDaemonPaused(client))) return { item, stopped: DAEMON_PAUSED };
  const why = batch_id && (await fetchStatusSummary(client, batch_id)).stopped;
  if (why) return { item, stopped: `The job's batch, ${batch_id}, has stopped. ${why}`, blocker: batch_id };
  const blocker = waiting_on === 'dependency' ? await findDeadBlocker(client, item) : undefined;
  return { item, stopped: blocker && `The job waits for ${blocker}, which is dead.`, blocker };
}

/** A one-line status for a progress notification. */
export const statusLine = (item: Job | Batch): string => ('counts' in item ? batchHeading(item) : describeJob(item, 0));

export async function describeStatus(client: Client, { item, stopped, blocker }: StatusSummary): Promise<string[]> {
  const lines = 'counts' in item ? await describeBatch(client, item) : describeOneJob(item);
  const steps = await fetchNextSteps(client, blocker ?? item);
  // A worker may only be restarting, so having none is reported after a wait and does not end the wait early.
  const hasWorker = without(steps, step.worker()).length === steps.length;
  const outlook = hasWorker ? 'The work continues in the background.' : 'No worker is running, so no job can progress.';
  return [...lines, stopped ?? outlook, ...describeSteps(steps)];
}

function describeOneJob(job: Job): string[] {
  const review = JOB_TEXTS.review(job);
  return [
    QUOTE_NOTICE,
    describeJob(job, TEXT_SHOWN),
    ...(review ? ['The reviewer said:', ...previewText(job.id, 'review', review, TEXT_SHOWN)] : []),
    `Spent: ${formatUsage(job.usage)}, ${counted(job.turns, 'turn')}.`,
    ...(job.result?.commit ? [`The work landed on ${oneLine(job.branch ?? '', 300)} as ${job.result.commit}.`] : []),
  ];
}

async function describeBatch(client: Client, batch: Batch): Promise<string[]> {
  const { id, state, counts, branch, estimate, publication, base_status } = batch;
  const repo = batch.defaults?.repo ?? batch.repo;
  const flags = formatFlagCounts(batch.result_counts);
  const hasFailedCheck = state === 'incomplete' && counts.dead === 0;
  const hasSavings = state !== 'running' && counts.succeeded > 0 && sizeOf(batch) <= MAX_JOBS_FOR_SAVINGS;
  return [
    batchHeading(batch),
    ...(branch && repo && counts.succeeded > 0
      ? [oneLine(`Any changes are on the branch ${branch} of ${repo}.`, 800)]
      : []),
    ...(base_status?.behind ? [`The base has ${counted(base_status.behind, 'new commit')}.`] : []),
    ...(base_status?.new_path_count
      ? [
          `for_each would now select ${counted(base_status.new_path_count, 'more path')}. Once synced, an \`update\` with no fields adds their jobs.`,
        ]
      : []),
    ...(batch.final_verify_passed ? ['final_verify passed on the merged branch.'] : []),
    ...(flags ? [`Flags: ${flags}. Read those jobs before you rely on them.`] : []),
    ...(hasSavings ? await describeSavings(client, batch) : []),
    ...(estimate ? [describeEstimate(batch, estimate)] : []),
    ...(publication ? describePublication(publication) : []),
    ...(counts.queued > 0 ? await describeWaits(client, batch) : []),
    ...(counts.dead > 0 ? await describeDeadJobs(client, batch) : []),
    ...(hasFailedCheck ? [QUOTE_NOTICE, ...previewText(id, 'error', JOB_TEXTS.error(batch), TEXT_SHOWN)] : []),
  ];
}

async function describeSavings(client: Client, { id }: Batch): Promise<string[]> {
  const { savings } = await client<Report>('GET', `${pathOf(id)}/report?top=1`);
  const amounts = Object.entries(savings).flatMap(([by, { usd, is_estimate }]) =>
    usd ? `${is_estimate ? 'about ' : ''}${dollars(usd)} by ${by}` : [],
  );
  return amounts.length > 0 ? [`Saved: ${amounts.join(', ')}.`] : [];
}

function describeEstimate(batch: Batch, estimate: Estimate): string {
  const { cost, time, isOverBudget } = formatEstimate(batch, estimate);
  return `Estimate: ${cost}${isOverBudget ? ', which is over its budget' : ''}; ${time}.`;
}

function describePublication(publication: Publication): string[] {
  const note = ownErrorOf(publication) ?? publication.waiting_detail;
  return [...describeParts(formatPublication(publication), publication), ...(note ? [oneLine(note, 600)] : [])];
}

/** Gives one example of each kind of wait, with its cause and end time. The heading already has the counts. */
async function describeWaits(client: Client, { id }: Batch): Promise<string[]> {
  const queued = await listAll<Job>(client, '/v1/jobs', { batch_id: id, state: 'queued' }, JOBS_SEARCHED);
  const withDetail = queued.filter((job) => job.waiting_detail ?? job.wake_at ?? job.blocked_by[0]);
  const examples = new Map(withDetail.toReversed().map((job) => [job.waiting_on, job]));
  const lines = [...examples.values()].map((job) => `For example, ${job.id} is ${formatShortWait(job)}`);
  return truncateLines(lines, 'more wait', TEXT_SHOWN);
}

async function describeDeadJobs(client: Client, { id }: Batch): Promise<string[]> {
  const { groups } = await client<DeadLetterList>('GET', `/v1/dead-letters?batch_id=${id}&limit=1`);
  return [`Dead: ${groups.map(({ reason, count }) => `${count} ${reason}`).join(', ')}.`];
}
