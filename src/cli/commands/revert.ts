import type { Client } from '../../client/client.ts';
import { jobPathOf } from '../../client/ids.ts';
import { nameOf } from '../../client/summaries.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { Job } from '../../jobs/job.ts';
import { answer, type JsonOption } from '../format/output.ts';

export interface RevertOptions extends JsonOption {
  cascade?: boolean;
}

/** `sluice revert JOB [--cascade]`. */
export async function revert(client: Client, id: string, options: RevertOptions): Promise<void> {
  const { cascade } = options;
  const job = await client<Job>('POST', `${jobPathOf(id)}/revert`, { cascade }).catch(inFlagTerms);
  answer(
    options,
    job,
    `Reverted ${nameOf(job)}${cascade ? ', and its landed dependents,' : ''} on ${job.branch}.`,
    `Have it done again with \`sluice retry ${id} --message "WHAT WAS WRONG"\`, or go without it with \`sluice skip ${id}\`.`,
  );
}

function inFlagTerms(error: unknown): never {
  if (!(error instanceof SetupError)) throw error;
  throw new SetupError(error.message.replace('Send {"cascade": true}', 'Add --cascade'));
}
