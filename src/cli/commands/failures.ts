import { type Client, listAll, listFailures } from '../../client/client.ts';
import { batchPathOf } from '../../client/ids.ts';
import { fetchStepsAfterFailures } from '../../client/next-steps/fetch.ts';
import { step } from '../../client/next-steps/steps.ts';
import type { Batch } from '../../jobs/job.ts';
import { describeFailures } from '../format/describe-failures.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printResult } from '../format/output.ts';

export interface FailuresOptions extends JsonOption {
  all?: boolean;
}

/** `sluice failures [BATCH]`. With no batch, it shows the newest one that has a dead job. */
export async function failures(client: Client, named: string | undefined, options: FailuresOptions): Promise<void> {
  const id = named ?? (await listAll<Batch>(client, '/v1/batches')).findLast(({ counts }) => counts.dead > 0)?.id;
  if (id === undefined) {
    printResult(options, { items: [] }, 'No batch has a dead job.');
    return printSteps(options, [step.overview()]);
  }
  const [batch, items] = await Promise.all([client<Batch>('GET', batchPathOf(id)), listFailures(client, id)]);
  const lines = items.length > 0 ? describeFailures(batch, items, options.all) : [`${id} has no dead job.`];
  printResult(options, { items }, lines.join('\n'));
  printSteps(options, await fetchStepsAfterFailures(client, batch, items));
}
