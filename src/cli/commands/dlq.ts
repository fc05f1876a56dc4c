import type { DeadLetterList } from '../../api/routes/dead-letters.ts';
import { type Client, listAll } from '../../client/client.ts';
import { batchPathOf, jobPathOf } from '../../client/ids.ts';
import { fetchNextSteps, fetchStepsAfter } from '../../client/next-steps/fetch.ts';
import { type Step, step } from '../../client/next-steps/steps.ts';
import { nameOf } from '../../client/summaries.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { Job } from '../../jobs/job.ts';
import type { Reason } from '../../jobs/states.ts';
import { describeDeadLetters } from '../format/describe-dead-letters.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, print, printResult } from '../format/output.ts';

export interface ListOptions extends JsonOption {
  batch?: string;
  reason?: Reason[];
  all?: boolean;
  limit?: number;
}

const PATH = '/v1/dead-letters';
const JOBS_SHOWN_PER_REASON = 10;

/** `sluice dlq list`. */
export async function list(client: Client, options: ListOptions): Promise<void> {
  const { batch, reason: reasons } = options;
  // The API returns an empty list for an unknown batch, so check first that the batch exists.
  if (batch !== undefined) await client('GET', batchPathOf(batch));
  const filter: Record<string, string> = batch ? { batch_id: batch } : {};
  const maxItems = options.limit ?? (options.all || options.json ? Infinity : JOBS_SHOWN_PER_REASON);

  const query = new URLSearchParams({ ...filter, limit: '1' }).toString();
  const page = await client<DeadLetterList>('GET', `${PATH}?${query}`);
  const groups = page.groups.filter(({ reason }) => reasons?.includes(reason) ?? true);
  const lists = await Promise.all(
    groups.map(async ({ reason }) =>
      (await listAll<Job>(client, PATH, { ...filter, reason }, maxItems)).slice(0, maxItems),
    ),
  );

  const none = batch || reasons ? 'No dead job matches.' : 'The dead-letter queue is empty.';
  printResult(
    options,
    { groups, items: lists.flat() },
    groups.some(({ count }) => count > 0) ? describeDeadLetters(groups, lists, batch).join('\n') : none,
  );
  const [first] = lists.flat();
  printSteps(options, first ? stepsToInspect(first) : batch ? await fetchNextSteps(client, batch) : [step.overview()]);
}

const stepsToInspect = ({ id, batch_id }: Job): Step[] => [
  ...(batch_id ? [step.failures(batch_id)] : []),
  step.status('Look at the first job', id),
];

/** `sluice dlq drop`. */
export async function drop(client: Client, named: string[], options: JsonOption): Promise<void> {
  const ids = [...new Set(named)];
  // Look up every id first, so that one wrong id leaves all the jobs unchanged.
  for (const id of ids) {
    const { state } = await client<Job>('GET', jobPathOf(id));
    if (state !== 'dead')
      throw new SetupError(`${id} is ${state}, so nothing was dropped. \`sluice dlq\` lists the dead jobs.`);
  }
  const items: Job[] = [];
  for (const id of ids) {
    const job = await client<Job>('DELETE', `${PATH}/${id}`);
    items.push(job);
    if (!options.json) print(`Dropped ${nameOf(job)}. It is cancelled, with any jobs that depend on it.`);
  }
  if (options.json) printResult(options, { dropped: items.length, items });
  if (items[0]) printSteps(options, await fetchStepsAfter(client, items[0]));
}
