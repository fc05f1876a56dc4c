import { type Client, listAll, listFailures } from '../../client/client.ts';
import type { Batch } from '../../jobs/job.ts';
import { describeFailures } from '../format/describe-failures.ts';
import { type JsonOption, printResult } from '../format/output.ts';

export interface FailuresOptions extends JsonOption {
  all?: boolean;
}

/** `sluice failures [BATCH]`. With no batch, it shows the newest one that has a dead job. */
export async function failures(client: Client, named: string | undefined, options: FailuresOptions): Promise<void> {
  const id = named ?? (await listAll<Batch>(client, '/v1/batches')).findLast(({ counts }) => counts.dead > 0)?.id;
  if (id === undefined) return printResult(options, { items: [] }, 'No batch has a dead job.');
  const items = await listFailures(client, id);
  const lines = items.length > 0 ? describeFailures(id, items, options.all) : [`${id} has no dead job.`];
  printResult(options, { items }, lines.join('\n'));
}
