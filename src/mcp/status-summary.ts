import type { DeadLetterList } from '../api/routes/dead-letters.ts';
import type { Overview } from '../api/routes/overview.ts';
import { type Client, listAll } from '../client/client.ts';
import { counted, oneLine, shellQuote } from '../client/format.ts';
import { pathOf } from '../client/ids.ts';
import { formatUsage } from '../client/summaries.ts';
import type { Batch, Job } from '../jobs/job.ts';
import type { LimitsView } from '../reports/limits.ts';
import { briefWaitOf, describeJob, headingOf, openingOf, TEXTS } from './describe.ts';
import { callOf, QUOTE_NOTICE } from './reply.ts';

const JOBS_SEARCHED = 100;
const BLOCKERS_SEARCHED = 20;
const TEXT_SHOWN = 2000;
const DAEMON_PAUSED = 'The whole daemon is paused. Ask the user, who can end that with `sluice resume`.';
const NO_WORKER = 'No worker is running, so nothing moves. Ask the user, who can start one with `sluice worker`.';

export interface StatusSummary {
  item: Job | Batch;
  /** Why more waiting is of no use, and what to do in its place. Undefined while it goes on by itself. */
  next: string | undefined;
}

export async function statusSummaryOf(client: Client, id: string): Promise<StatusSummary> {
  const item = await client<Job | Batch>('GET', pathOf(id));
  return { item, next: await ('counts' in item ? nextForBatch(client, item) : nextForJob(client, item)) };
}

const isDaemonPaused = async (client: Client): Promise<boolean> =>
  (await client<LimitsView>('GET', '/v1/limits')).paused;

async function nextForBatch(client: Client, batch: Batch): Promise<string | undefined> {
  const { id: batch_id, counts, waiting } = batch;
  const dead = callOf('results', { batch_id, state: 'dead' });
  switch (batch.state) {
    case 'succeeded':
    case 'cancelled':
      return `It has ended. Next: ${callOf('results', { batch_id })}`;
    case 'incomplete':
      return counts.dead > 0
        ? `Nothing more can run. Read why with ${dead}, then retry or skip those jobs.`
        : `Nothing more can run, as final_verify fails. Submit a job that mends it with this batch_id, or check again with ${callOf('retry', { batch_id })}`;
    case 'running':
      if (counts.running > 0) return undefined;
      if (batch.paused)
        return `${batch.pause_reason} To resume it: ${callOf('update_batch', { batch_id, paused: false })}`;
      return waiting.paused && (await isDaemonPaused(client)) ? DAEMON_PAUSED : undefined;
  }
}

/** A dead job among those that it waits for, directly or through others. It looks only at the nearest. */
async function deadBlockerOf(client: Client, job: Job): Promise<string | undefined> {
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
  if (state === 'dead') return `Its work is kept. To go on from there: ${callOf('retry', { job_ids: [id] })}`;
  if (state !== 'queued') return 'It has ended.';
  if (waiting_on === 'paused' && (await isDaemonPaused(client))) return DAEMON_PAUSED;
  const next = batch_id ? (await statusSummaryOf(client, batch_id)).next : undefined;
  if (next) return `Its batch, ${batch_id}, has stopped. ${next}`;
  const dead = waiting_on === 'dependency' ? await deadBlockerOf(client, job) : undefined;
  return (
    dead &&
    `It waits for ${dead}, which is dead. Read why with ${callOf('wait', { id: dead })}, then retry or skip that.`
  );
}

/** In one line, for a progress notification. */
export const gistOf = (item: Job | Batch): string => ('counts' in item ? headingOf(item) : describeJob(item, 0));

export async function describeStatus(client: Client, { item, next }: StatusSummary): Promise<string[]> {
  const lines = 'counts' in item ? await describeBatch(client, item) : describeOneJob(item);
  if (next) return [...lines, next];
  // A worker may only be restarting, so this is said at the end of a wait and does not cut one short.
  const { workers } = await client<Overview>('GET', '/v1/overview');
  return [...lines, `${workers > 0 ? 'It goes on by itself.' : NO_WORKER} Next: ${callOf('wait', { id: item.id })}`];
}

function describeOneJob(job: Job): string[] {
  return [
    QUOTE_NOTICE,
    describeJob(job, TEXT_SHOWN),
    `Spent: ${formatUsage(job.usage)}, ${counted(job.turns, 'turn')}.`,
    ...(job.result?.commit ? [`It landed on ${oneLine(job.branch ?? '', 300)} as ${job.result.commit}.`] : []),
  ];
}

async function describeBatch(client: Client, batch: Batch): Promise<string[]> {
  const { id, state, counts, branch } = batch;
  const { repo, base = 'HEAD' } = { ...batch, ...batch.defaults };
  const hasFailedCheck = state === 'incomplete' && counts.dead === 0;
  return [
    headingOf(batch),
    ...(branch && repo && counts.succeeded > 0
      ? [
          oneLine(
            `Any changes are on the branch ${branch} of ${repo}: git diff ${shellQuote(`${base}...${branch}`)}`,
            800,
          ),
        ]
      : []),
    ...(counts.queued > 0 ? await describeWaits(client, batch) : []),
    ...(counts.dead > 0 ? await describeDeaths(client, batch) : []),
    ...(hasFailedCheck ? [QUOTE_NOTICE, ...openingOf(id, 'error', TEXTS.error(batch), TEXT_SHOWN)] : []),
  ];
}

/** The heading has the counts. An example of a wait adds its cause and its end. */
async function describeWaits(client: Client, { id }: Batch): Promise<string[]> {
  const queued = await listAll<Job>(client, '/v1/jobs', { batch_id: id, state: 'queued' }, JOBS_SEARCHED);
  const telling = queued.filter((job) => job.waiting_detail ?? job.wake_at ?? job.blocked_by[0]);
  const examples = new Map(telling.toReversed().map((job) => [job.waiting_on, job]));
  return [...examples.values()].map((job) => `For example, ${job.id} is ${briefWaitOf(job)}`);
}

async function describeDeaths(client: Client, { id }: Batch): Promise<string[]> {
  const { groups } = await client<DeadLetterList>('GET', `/v1/dead-letters?batch_id=${id}&limit=1`);
  return groups.map(({ reason, count, mend }) => `${count} dead of ${reason}. ${mend}`);
}
