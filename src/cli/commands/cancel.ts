import type { Client } from '../../client/client.ts';
import { pathOf } from '../../client/ids.ts';
import { fetchNextSteps, fetchStepsAfter } from '../../client/next-steps/fetch.ts';
import { formatCounts, nameOf } from '../../client/summaries.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printResult } from '../format/output.ts';

/** `sluice cancel ID`. */
export async function cancel(client: Client, id: string, options: JsonOption): Promise<void> {
  const item = await client<Job | Batch>('POST', `${pathOf(id)}/cancel`);
  if (!('counts' in item)) {
    printResult(options, item, `Cancelled ${nameOf(item)}, with any subagents and jobs that depend on it.`);
    return printSteps(options, await fetchStepsAfter(client, item));
  }
  const landed = item.branch && item.counts.succeeded > 0 ? [`Work that has landed stays on ${item.branch}.`] : [];
  printResult(options, item, `Cancelled ${id}: ${formatCounts(item)}.`, ...landed);
  printSteps(options, await fetchNextSteps(client, item));
}
