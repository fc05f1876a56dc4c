import { randomUUID } from 'node:crypto';
import { BadRequestError, type Client, UnavailableError } from '../../../client/client.ts';
import { counted } from '../../../client/format.ts';
import { retryingClient } from '../../../client/retrying-client.ts';
import { sizeOf } from '../../../client/summaries.ts';
import { SetupError } from '../../../config/setup-error.ts';
import type { Batch } from '../../../jobs/job.ts';
import type { Plan } from '../../../jobs/plan.ts';
import { validationError } from '../../batch-file/batch-file.ts';
import { follow, followHint, interruptSignal } from '../../follow.ts';
import { describePlan } from '../../format/describe-plan.ts';
import { type JsonOption, print, printNote, printResult } from '../../format/output.ts';
import { buildSubmission, type SubmissionOptions } from './submission.ts';

export interface RunOptions extends SubmissionOptions, JsonOption {
  dryRun?: boolean;
  all?: boolean;
  detach?: boolean;
}

/** Planning may first have to fetch a large repository. */
const timeoutMs = 300_000;

/** `sluice run`. Returns the exit code. */
export async function run(client: Client, [file, ...others]: string[], options: RunOptions): Promise<number> {
  if (file !== undefined && options.each !== undefined) {
    throw new SetupError(
      "Give a batch file or --each, not both. If the shell expanded your glob, put it in quotes: --each 'src/*.js'",
    );
  }
  if (others.length > 0) throw new SetupError(`Give one batch file, not ${others.length + 1}.`);

  const { batch: body, warnings, formatIssue } = await buildSubmission(file, options, process.cwd());
  for (const warning of warnings) printNote(`Warning: ${warning}`);
  const rethrowWithLocations = (error: unknown): never => {
    throw error instanceof BadRequestError ? validationError([...new Set(error.issues.map(formatIssue))]) : error;
  };

  if (options.dryRun) {
    const plan = await client<Plan>('POST', '/v1/batches?dry_run=true', body, { timeoutMs }).catch(
      rethrowWithLocations,
    );
    printResult(options, plan, describePlan(plan, options.all).join('\n'));
    return 0;
  }

  // Ctrl-C does not abort a request in flight, so that the user sees the id of a batch that was accepted.
  const signal = interruptSignal();
  const headers = { 'idempotency-key': randomUUID() };
  const batch = await retryingClient(client, printNote, signal)<Batch>('POST', '/v1/batches', body, {
    headers,
    timeoutMs,
  })
    .catch(rethrowWithLocations)
    .catch(rethrowIfMaybeAccepted);

  const submitted = `Submitted ${batch.id}: ${counted(sizeOf(batch), 'job')}${batch.branch ? `, to land on ${batch.branch}` : ''}.`;
  if (options.detach) {
    printResult(options, batch, submitted, followHint(batch.id));
    return 0;
  }
  (options.json ? printNote : print)(submitted);
  return follow(client, batch, options, signal);
}

function rethrowIfMaybeAccepted(error: unknown): never {
  if (!(error instanceof UnavailableError && error.mayHaveArrived)) throw error;
  throw new SetupError(
    `${error.message}\nThe batch may have been accepted. Check \`sluice status\` before you run it again.`,
  );
}
