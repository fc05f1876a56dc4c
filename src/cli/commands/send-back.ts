import type { Client } from '../../client/client.ts';
import { jobPathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { nameOf } from '../../client/summaries.ts';
import type { Job } from '../../jobs/job.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printResult } from '../format/output.ts';
import { nameFlags } from '../options/name-flags.ts';

/** `sluice send-back JOB MESSAGE`. */
export async function sendBack(client: Client, id: string, message: string, options: JsonOption): Promise<void> {
  const job = await client<Job>('POST', `${jobPathOf(id)}/send-back`, { message }).catch(nameFlags);
  printResult(options, job, `Sent ${nameOf(job)} back to its agent.`);
  printSteps(options, await fetchNextSteps(client, job));
}
