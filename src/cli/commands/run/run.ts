import { randomUUID } from 'node:crypto';
import { BadRequestError, type Client, UnavailableError } from '../../../client/client.ts';
import { counted } from '../../../client/format.ts';
import { retryingClient } from '../../../client/retrying-client.ts';
import { sizeOf } from '../../../client/summaries.ts';
import { SetupError } from '../../../config/setup-error.ts';
import type { Batch } from '../../../jobs/job.ts';
import type { Plan } from '../../../jobs/plan.ts';
import { validationError } from '../../batch-file/batch-file.ts';
import { answer, type JsonOption, note, print } from '../../format/output.ts';
import { follow, howToFollow, interruption } from '../follow.ts';
import { describePlan } from './describe-plan.ts';
import { type SubmissionOptions, submissionOf } from './submission.ts';

export interface RunOptions extends SubmissionOptions, JsonOption {
  dryRun?: boolean;
  all?: boolean;
  detach?: boolean;
}

/** Planning may first have to fetch a large repository. */
const timeoutMs = 300_000;

/** `sluice run`. Gives the exit code. */
export async function run(client: Client, [file, ...others]: string[], options: RunOptions): Promise<number> {
  if (file !== undefined && options.each !== undefined) {
    throw new SetupError(
      "Give a batch file or --each, not both. If the shell expanded your glob, put it in quotes: --each 'src/*.js'",
    );
  }
  if (others.length > 0) throw new SetupError(`Give one batch file, not ${others.length + 1}.`);

  const { batch: body, warnings, formatIssue } = await submissionOf(file, options, process.cwd());
  for (const warning of warnings) note(`Warning: ${warning}`);
  const inPlace = (error: unknown): never => {
    throw error instanceof BadRequestError ? validationError([...new Set(error.issues.map(formatIssue))]) : error;
  };

  if (options.dryRun) {
    const plan = await client<Plan>('POST', '/v1/batches?dry_run=true', body, { timeoutMs }).catch(inPlace);
    answer(options, plan, describePlan(plan, options.all).join('\n'));
    return 0;
  }

  // Ctrl-C does not cut the submission short, so that the user learns the id of a batch that was accepted.
  const signal = interruption();
  const headers = { 'idempotency-key': randomUUID() };
  const batch = await retryingClient(client, note, signal)<Batch>('POST', '/v1/batches', body, { headers, timeoutMs })
    .catch(inPlace)
    .catch(inDoubt);

  const submitted = `Submitted ${batch.id}: ${counted(sizeOf(batch), 'job')}${batch.branch ? `, to land on ${batch.branch}` : ''}.`;
  if (options.detach) {
    answer(options, batch, submitted, howToFollow(batch.id));
    return 0;
  }
  (options.json ? note : print)(submitted);
  return follow(client, batch, options, signal);
}

function inDoubt(error: unknown): never {
  if (!(error instanceof UnavailableError && error.mayHaveArrived)) throw error;
  throw new SetupError(
    `${error.message}\nThe batch may have been accepted. Look at \`sluice status\` before you run it again.`,
  );
}
