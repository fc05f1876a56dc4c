import type { Client } from '../../client/client.ts';
import { jobPathOf } from '../../client/ids.ts';
import { fetchStepsAfter } from '../../client/next-steps/fetch.ts';
import { nameOf } from '../../client/summaries.ts';
import type { Job } from '../../jobs/job.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printResult } from '../format/output.ts';

/** `sluice skip JOB`. */
export async function skip(client: Client, id: string, options: JsonOption): Promise<void> {
  const job = await client<Job>('POST', `${jobPathOf(id)}/skip`);
  printResult(options, job, `Skipped ${nameOf(job)}. Jobs that depend on it will run without it.`);
  printSteps(options, await fetchStepsAfter(client, job));
}
