import { type Client, RefusedError } from '../../client/client.ts';
import { jobPathOf } from '../../client/ids.ts';
import { retryJobStep } from '../../client/next-steps/retry-steps.ts';
import { step } from '../../client/next-steps/steps.ts';
import { nameOf } from '../../client/summaries.ts';
import type { Job } from '../../jobs/job.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printResult } from '../format/output.ts';

export interface RevertOptions extends JsonOption {
  cascade?: boolean;
}

/** `sluice revert JOB [--cascade]`. */
export async function revert(client: Client, id: string, options: RevertOptions): Promise<void> {
  const { cascade } = options;
  const job = await client<Job>('POST', `${jobPathOf(id)}/revert`, { cascade }).catch(rethrowWithFlagHint);
  printResult(
    options,
    job,
    `Reverted ${nameOf(job)}${cascade ? ', and its landed dependents,' : ''} on ${job.branch}.`,
    'To have it redone, retry it with --message "WHAT WAS WRONG".',
  );
  printSteps(options, [retryJobStep(job, undefined), step.skip(id)]);
}

/** Rewrites the API's hint about the `cascade` field to name the flag. */
function rethrowWithFlagHint(error: unknown): never {
  if (!(error instanceof RefusedError)) throw error;
  throw new RefusedError(error.message.replace('`cascade`', '--cascade'), error.steps);
}
