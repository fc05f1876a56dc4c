import { type Client, listAll, listFailures } from '../../client/client.ts';
import { counted, formatCost, oneLine } from '../../client/format.ts';
import { isBatchId, pathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { step, without } from '../../client/next-steps/steps.ts';
import { formatCounts, sizeOf, stateOf } from '../../client/summaries.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { AttentionItem } from '../../jobs/attention.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import type { JobState } from '../../jobs/states.ts';
import type { LimitsView } from '../../reports/limits.ts';
import { type FollowOptions, follow, listDeadJobs, listFlaggedJobs } from '../follow.ts';
import { describeBatch } from '../format/describe-batch.ts';
import { describeFlaggedJobs } from '../format/describe-flags.ts';
import { describeJob, jobTable } from '../format/describe-job.ts';
import { printSteps } from '../format/next-steps.ts';
import { moreLine, printResult, table } from '../format/output.ts';
import { nameFlags } from '../options/name-flags.ts';

export interface StatusOptions extends FollowOptions {
  all?: boolean;
  flag?: string;
  search?: string;
}

const JOBS_SHOWN = 30;
const BATCHES_SHOWN = 15;
/** The API cannot filter for jobs that are in no batch, so they are picked from this many in each state. */
const JOBS_SEARCHED = 1000;
/** In order of importance, because a long list is truncated. */
const STATES: JobState[] = ['running', 'dead', 'queued', 'succeeded', 'skipped', 'cancelled'];

/** `sluice status [ID]`. Returns the exit code. */
export async function status(client: Client, id: string | undefined, options: StatusOptions): Promise<number> {
  if (options.follow) {
    if (id && isBatchId(id)) return follow(client, await client<Batch>('GET', pathOf(id)), options);
    throw new SetupError('--follow takes the id of a batch. To follow a job, use `sluice logs -f JOB`.');
  }
  const { flag, search } = options;
  if (flag !== undefined || search !== undefined) await showMatches(client, id, options);
  else if (id === undefined) await showAll(client, options);
  else if (isBatchId(id)) await showBatch(client, await client<Batch>('GET', pathOf(id)), options);
  else await showJob(client, await client<Job>('GET', pathOf(id)), options);
  return 0;
}

/** Lists the jobs that `--flag` and `--search` select. */
async function showMatches(client: Client, id: string | undefined, options: StatusOptions): Promise<void> {
  const { flag, search } = options;
  if (id !== undefined && !isBatchId(id)) {
    const option = flag === undefined ? '--search' : '--flag';
    throw new SetupError(`${option} takes the id of a batch, or no id. To see one job, use \`sluice status JOB\`.`);
  }
  // Reading the batch first gives an error for an unknown id, where the list would only be empty.
  const batch = id === undefined ? undefined : await client<Batch>('GET', pathOf(id));
  const maxItems = options.all ? Infinity : JOBS_SHOWN;
  const filter = {
    ...(flag !== undefined && { flag }),
    ...(search !== undefined && { q: search }),
    ...(id && { batch_id: id }),
  };
  const found = await listAll<Job>(client, '/v1/jobs', filter, maxItems + 1).catch(nameFlags);
  const jobs = found.slice(0, maxItems);
  const unchecked = flag && batch?.result_counts.unchecked;
  const conditions = [
    ...(flag ? [flag === 'any' ? 'has a flag' : `has the flag ${flag}`] : []),
    ...(search === undefined ? [] : [`matches "${oneLine(search, 200)}"`]),
  ];
  const lines = [
    ...(jobs.length > 0 ? (flag ? describeFlaggedJobs : jobTable)(jobs) : [`No job ${conditions.join(' and ')}.`]),
    ...(found.length > jobs.length ? ['There are more: add --all'] : []),
    ...(unchecked ? [`An older release ran ${counted(unchecked, 'job')}, and did not look for flags.`] : []),
  ];
  printResult(options, { jobs }, lines.join('\n'));
  printSteps(options, [
    ...jobs.slice(0, 1).map((job) => step.status('Look at the first one', job.id)),
    ...(batch ? without(await fetchNextSteps(client, batch), step.flags(batch.id)) : [step.overview()]),
  ]);
}

async function showJob(client: Client, job: Job, options: StatusOptions): Promise<void> {
  const children = await listAll<Job>(client, '/v1/jobs', { parent_id: job.id });
  printResult(
    options,
    job,
    ...describeJob(job),
    ...(children.length > 0 ? ['', 'Subagents:', ...jobTable(children)] : []),
    ...(job.state === 'succeeded' && !job.parent_id
      ? ['', `To have it corrected, run \`sluice send-back ${job.id} "WHAT TO CHANGE"\`.`]
      : []),
  );
  printSteps(options, await fetchNextSteps(client, job));
}

async function showBatch(client: Client, batch: Batch, options: StatusOptions): Promise<void> {
  const maxItems = options.all ? Infinity : JOBS_SHOWN;
  const states = STATES.filter((state) => batch.counts[state] > 0);
  const [dead, flagged, failures, ...lists] = await Promise.all([
    listDeadJobs(client, batch, maxItems),
    listFlaggedJobs(client, batch, maxItems),
    listFailures(client, batch.id),
    ...states.map((state) => listAll<Job>(client, '/v1/jobs', { batch_id: batch.id, state }, maxItems)),
  ]);
  const jobs = lists.flat().slice(0, maxItems);
  const more = sizeOf(batch) - jobs.length;
  const lines = [...describeBatch(batch, dead, flagged, failures), '', ...jobTable(jobs), ...moreLine(more)];
  printResult(
    options,
    { ...batch, dead_jobs: dead, flagged_jobs: flagged, failures, ...(options.all && { jobs }) },
    lines.join('\n'),
  );
  printSteps(options, await fetchNextSteps(client, batch, { failures }));
}

async function showAll(client: Client, options: StatusOptions): Promise<void> {
  const [limits, attention, batches, ...lists] = await Promise.all([
    client<LimitsView>('GET', '/v1/limits'),
    client<{ items: AttentionItem[] }>('GET', '/v1/attention'),
    listAll<Batch>(client, '/v1/batches'),
    ...STATES.map((state) => listAll<Job>(client, '/v1/jobs', { state }, options.all ? Infinity : JOBS_SEARCHED)),
  ]);
  const { running, max_concurrent, paused } = limits;
  const jobs = lists
    .flatMap((list) => list.toReversed())
    .filter((job) => job.batch_id === null && job.parent_id === null);
  const shownJobs = options.all ? jobs : jobs.slice(0, JOBS_SHOWN);
  const shownBatches = batches
    .toReversed()
    .filter(({ state }, age) => options.all || age < BATCHES_SHOWN || state === 'running');
  const more = batches.length - shownBatches.length + jobs.length - shownJobs.length;

  const lines = [
    `${running} of ${max_concurrent} slots in use.`,
    ...attention.items.map(describeAttention),
    '',
    ...(batches.length > 0 ? batchTable(shownBatches) : ['There are no batches.']),
    ...(jobs.length > 0 ? ['', ...jobTable(shownJobs)] : []),
    ...moreLine(more),
  ];
  printResult(options, { running, max_concurrent, paused, batches, jobs }, lines.join('\n'));
  const [newest] = shownBatches;
  const stopped = attention.items.find(({ batch_id }) => batch_id)?.batch_id;
  printSteps(options, [
    ...(paused ? [step.resumeDaemon()] : []),
    ...(stopped && stopped !== newest?.id ? [step.status('Look at a batch that has stopped', stopped)] : []),
    newest ? step.status('Look at the newest batch', newest.id) : step.firstBatch(),
  ]);
}

const describeAttention = ({ title, detail, batch_id }: AttentionItem): string =>
  oneLine(
    `${title}${batch_id && !title.includes(batch_id) ? ` (${batch_id})` : ''}.${detail ? ` ${detail}` : ''}`,
    400,
  );

const batchTable = (batches: Batch[]): string[] =>
  table([
    ['BATCH', 'NAME', 'STATE', 'SPENT', 'FLAGGED', 'JOBS'],
    ...batches.map((batch) => [
      batch.id,
      oneLine(batch.name ?? '', 40),
      stateOf(batch),
      formatCost(batch.usage),
      `${batch.result_counts.flagged || ''}`,
      formatCounts(batch),
    ]),
  ]);
