import type { DeadLetterList } from '../api/routes/dead-letters.ts';
import type { Overview } from '../api/routes/overview.ts';
import { type Client, listAll } from '../client/client.ts';
import { counted, oneLine, shellQuote } from '../client/format.ts';
import { pathOf } from '../client/ids.ts';
import { formatFlagCounts, formatUsage } from '../client/summaries.ts';
import type { Batch, Job } from '../jobs/job.ts';
import type { LimitsView } from '../reports/limits.ts';
import { batchHeading, describeJob, formatShortWait, JOB_TEXTS, previewText } from './describe.ts';
import { formatToolCall, QUOTE_NOTICE } from './reply.ts';

const JOBS_SEARCHED = 100;
const BLOCKERS_SEARCHED = 20;
const TEXT_SHOWN = 2000;
const DAEMON_PAUSED = 'The whole daemon is paused. Ask the user, who can run `sluice resume`.';
const NO_WORKER = 'No worker is running, so no job can progress. Ask the user, who can start one with `sluice worker`.';

export interface StatusSummary {
  item: Job | Batch;
  /** Why waiting longer will not help, and what to do instead. Undefined while the work can progress without help. */
  next: string | undefined;
}

export async function fetchStatusSummary(client: Client, id: string): Promise<StatusSummary> {
  const item = await client<Job | Batch>('GET', pathOf(id));
  return { item, next: await ('counts' in item ? nextForBatch(client, item) : nextForJob(client, item)) };
}

const isDaemonPaused = async (client: Client): Promise<boolean> =>
  (await client<LimitsView>('GET', '/v1/limits')).paused;

async function nextForBatch(client: Client, batch: Batch): Promise<string | undefined> {
  const { id: batch_id, counts, waiting } = batch;
  const dead = formatToolCall('results', { batch_id, state: 'dead' });
  switch (batch.state) {
    case 'succeeded':
    case 'cancelled':
      return `The batch has ended. Next: ${formatToolCall('results', { batch_id })}`;
    case 'incomplete':
      if (counts.dead === 0 && batch.last_error?.reason === 'landing_failed')
        return `Landed work is missing from the branch, or could not be confirmed. To land it again: ${formatToolCall('retry', { batch_id })}`;
      return counts.dead > 0
        ? `Nothing more can run. Read why with ${dead}, then retry or skip those jobs.`
        : `Nothing more can run, because final_verify fails. Submit a job with this batch_id to fix it, or check again with ${formatToolCall('retry', { batch_id })}`;
    case 'running':
      if (counts.running > 0) return undefined;
      if (batch.paused)
        return `${batch.pause_reason} To resume it: ${formatToolCall('update_batch', { batch_id, paused: false })}`;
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

async function nextForJob(client: Client, job: Job): Promise<string | undefined> {
  const { id, state, batch_id, waiting_on } = job;
  if (state === 'running') return undefined;
  if (state === 'dead') return `The job's work is saved. To resume it: ${formatToolCall('retry', { job_ids: [id] })}`;
  if (state !== 'queued') return 'The job has ended.';
  if (waiting_on === 'paused' && (await isDaemonPaused(client))) return DAEMON_PAUSED;
  const next = batch_id ? (await fetchStatusSummary(client, batch_id)).next : undefined;
  if (next) return `The job's batch, ${batch_id}, has stopped. ${next}`;
  const dead = waiting_on === 'dependency' ? await findDeadBlocker(client, job) : undefined;
  return (
    dead &&
    `The job waits for ${dead}, which is dead. Read why with ${formatToolCall('wait', { id: dead })}, then retry or skip it.`
  );
}

/** A one-line status for a progress notification. */
export const statusLine = (item: Job | Batch): string => ('counts' in item ? batchHeading(item) : describeJob(item, 0));

export async function describeStatus(client: Client, { item, next }: StatusSummary): Promise<string[]> {
  const lines = 'counts' in item ? await describeBatch(client, item) : describeOneJob(item);
  if (next) return [...lines, next];
  // A worker may only be restarting, so having none is reported after a wait and does not end the wait early.
  const { workers } = await client<Overview>('GET', '/v1/overview');
  return [
    ...lines,
    `${workers > 0 ? 'The work continues in the background.' : NO_WORKER} Next: ${formatToolCall('wait', { id: item.id })}`,
  ];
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
  const { id, state, counts, branch } = batch;
  const { repo, base = 'HEAD' } = { ...batch, ...batch.defaults };
  const flags = formatFlagCounts(batch.result_counts);
  const hasFailedCheck = state === 'incomplete' && counts.dead === 0;
  return [
    batchHeading(batch),
    ...(branch && repo && counts.succeeded > 0
      ? [
          oneLine(
            `Any changes are on the branch ${branch} of ${repo}: git diff ${shellQuote(`${base}...${branch}`)}`,
            800,
          ),
        ]
      : []),
    ...(batch.final_verify_passed ? ['final_verify passed on the merged branch.'] : []),
    ...(flags
      ? [
          `Flags: ${flags}. Read those jobs before you rely on them: ${formatToolCall('results', { batch_id: id, flag: 'any' })}`,
        ]
      : []),
    ...(counts.queued > 0 ? await describeWaits(client, batch) : []),
    ...(counts.dead > 0 ? await describeDeadJobs(client, batch) : []),
    ...(hasFailedCheck ? [QUOTE_NOTICE, ...previewText(id, 'error', JOB_TEXTS.error(batch), TEXT_SHOWN)] : []),
  ];
}

/** Gives one example of each kind of wait, with its cause and end time. The heading already has the counts. */
async function describeWaits(client: Client, { id }: Batch): Promise<string[]> {
  const queued = await listAll<Job>(client, '/v1/jobs', { batch_id: id, state: 'queued' }, JOBS_SEARCHED);
  const withDetail = queued.filter((job) => job.waiting_detail ?? job.wake_at ?? job.blocked_by[0]);
  const examples = new Map(withDetail.toReversed().map((job) => [job.waiting_on, job]));
  return [...examples.values()].map((job) => `For example, ${job.id} is ${formatShortWait(job)}`);
}

async function describeDeadJobs(client: Client, { id }: Batch): Promise<string[]> {
  const { groups } = await client<DeadLetterList>('GET', `/v1/dead-letters?batch_id=${id}&limit=1`);
  return groups.map(({ reason, count, mend: remedy }) => `${count} dead (${reason}). ${remedy}`);
}
