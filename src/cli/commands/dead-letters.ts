import type { DeadLetterList } from '../../api/routes/dead-letters.ts';
import { type Client, listAll } from '../../client/client.ts';
import { counted, indent, oneLine } from '../../client/format.ts';
import { batchPathOf, jobPathOf } from '../../client/ids.ts';
import { nameOf } from '../../client/summaries.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { Job } from '../../jobs/job.ts';
import type { Reason } from '../../jobs/states.ts';
import { retryFlagsFor } from '../format/describe-job.ts';
import { answer, type JsonOption, print, table } from '../format/output.ts';

export interface ListOptions extends JsonOption {
  batch?: string;
  reason?: Reason[];
  all?: boolean;
  limit?: number;
}

type Group = DeadLetterList['groups'][number];

const PATH = '/v1/dead-letters';
const SHOWN_FOR_A_REASON = 10;

/** `sluice dlq list`. */
export async function list(client: Client, options: ListOptions): Promise<void> {
  const { batch, reason: reasons } = options;
  // To the API, a batch that does not exist only has no dead jobs.
  if (batch !== undefined) await client('GET', batchPathOf(batch));
  const filter: Record<string, string> = batch ? { batch_id: batch } : {};
  const most = options.limit ?? (options.all || options.json ? Infinity : SHOWN_FOR_A_REASON);

  const query = new URLSearchParams({ ...filter, limit: '1' }).toString();
  const first = await client<DeadLetterList>('GET', `${PATH}?${query}`);
  const groups = first.groups.filter(({ reason }) => reasons?.includes(reason) ?? true);
  const lists = await Promise.all(
    groups.map(async ({ reason }) => (await listAll<Job>(client, PATH, { ...filter, reason }, most)).slice(0, most)),
  );

  const total = groups.reduce((sum, { count }) => sum + count, 0);
  const lines = [
    `${counted(total, 'dead job')}, with the work so far kept.`,
    ...groups.flatMap((group, at) => ['', ...describeGroup(group, lists[at] ?? [], batch)]),
    '',
    'Look at one with `sluice status JOB`. Give up with `sluice skip JOB`, which lets its dependents go on,',
    'or with `sluice dlq drop JOB`, which cancels them.',
  ];
  const none = batch || reasons ? 'No dead job matches.' : 'The dead-letter queue is empty.';
  answer(options, { groups, items: lists.flat() }, total > 0 ? lines.join('\n') : none);
}

function describeGroup({ reason, count, mend }: Group, jobs: Job[], batch: string | undefined): string[] {
  const rows = jobs.map(({ id, key, batch_id, last_error }) => [
    id,
    oneLine(key ?? '', 40),
    batch ? '' : (batch_id ?? ''),
    oneLine(last_error?.message ?? '', 160),
  ]);
  const lines = [
    mend,
    `sluice dlq retry --reason ${reason}${batch ? ` --batch ${batch}` : ''}${retryFlagsFor(reason)}`,
    '',
    ...table([['JOB', 'KEY', 'BATCH', 'ERROR'], ...rows], 2),
    ...(count > jobs.length ? [`and ${count - jobs.length} more: add --all`] : []),
  ];
  return [`${reason}: ${counted(count, 'job')}`, indent(lines.join('\n'))];
}

/** `sluice dlq drop`. */
export async function drop(client: Client, named: string[], options: JsonOption): Promise<void> {
  const ids = [...new Set(named)];
  // Every id is looked up first, so that a mistake in one changes nothing.
  for (const id of ids) {
    const { state } = await client<Job>('GET', jobPathOf(id));
    if (state !== 'dead')
      throw new SetupError(`${id} is ${state}, so nothing was dropped. \`sluice dlq\` lists the dead.`);
  }
  const items: Job[] = [];
  for (const id of ids) {
    const job = await client<Job>('DELETE', `${PATH}/${id}`);
    items.push(job);
    if (!options.json) print(`Dropped ${nameOf(job)}. It is cancelled, with any jobs that depend on it.`);
  }
  if (options.json) answer(options, { dropped: items.length, items });
}
