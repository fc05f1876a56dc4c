import { randomUUID } from 'node:crypto';
import type { AcceptedBatch, UpdatedBatch } from '../../../api/routes/submit.ts';
import { BadRequestError, type Client, UnavailableError } from '../../../client/client.ts';
import { counted } from '../../../client/format.ts';
import { batchPathOf } from '../../../client/ids.ts';
import { fetchNextSteps } from '../../../client/next-steps/fetch.ts';
import { retryingClient } from '../../../client/retrying-client.ts';
import { sizeOf } from '../../../client/summaries.ts';
import { SetupError } from '../../../config/setup-error.ts';
import type { UpdatePlan } from '../../../jobs/batch-update.ts';
import type { Batch } from '../../../jobs/job.ts';
import type { Plan } from '../../../jobs/plan.ts';
import { validationError } from '../../batch-file/batch-file.ts';
import { follow, interruptSignal } from '../../follow.ts';
import { describePlan } from '../../format/describe-plan.ts';
import { describeUpdate, describeUpdatePlan } from '../../format/describe-update.ts';
import { printSteps } from '../../format/next-steps.ts';
import { type JsonOption, print, printNote, printResult } from '../../format/output.ts';
import { argumentsOf, stepsAfterDryRun } from './repeat.ts';
import { buildSubmission, type SubmissionOptions } from './submission.ts';

export interface RunOptions extends Omit<SubmissionOptions, 'canary'>, JsonOption {
  /** False for `--no-canary`. */
  canary?: number | false;
  /** The id of the batch to update. */
  update?: string;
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

  const { update } = options;
  const [method, path] = update === undefined ? ['POST', '/v1/batches'] : ['PUT', batchPathOf(update)];
  const {
    batch: body,
    warnings,
    formatIssue,
  } = await buildSubmission(file, { ...options, canary: options.canary || undefined }, process.cwd());
  if (options.canary === false) delete body.canary;
  printWarnings(warnings);
  const rethrowWithLocations = (error: unknown): never => {
    throw error instanceof BadRequestError ? validationError([...new Set(error.issues.map(formatIssue))]) : error;
  };

  const send = <Result>(through: Client, query: string, headers = {}): Promise<Result> =>
    through<Result>(method, path + query, body, { headers, timeoutMs }).catch(rethrowWithLocations);

  const again = argumentsOf(file, options);
  if (options.dryRun) {
    const plan = await send<Plan | UpdatePlan>(client, '?dry_run=true');
    const lines = 'jobs' in plan ? describePlan(plan, options.all) : describeUpdatePlan(plan, options.all);
    printResult(options, plan, lines.join('\n'));
    printSteps(options, stepsAfterDryRun(plan, again, body.canary));
    return 0;
  }

  // Ctrl-C does not abort a request in flight, so that the user sees the id of a batch that was accepted.
  const signal = interruptSignal();
  const headers = { 'idempotency-key': randomUUID() };
  const batch = await send<AcceptedBatch | UpdatedBatch>(retryingClient(client, printNote, signal), '', headers).catch(
    rethrowIfMaybeAccepted,
  );

  printWarnings(batch.warnings ?? []);
  const accepted = update === undefined ? describeSubmission(batch) : describeUpdate(batch);
  if (options.detach) {
    printResult(options, batch, accepted);
    printSteps(options, await fetchNextSteps(client, batch, { run: again }));
    return 0;
  }
  (options.json ? printNote : print)(accepted);
  return follow(client, batch, options, signal, again);
}

function printWarnings(warnings: string[]): void {
  for (const warning of warnings) printNote(`Warning: ${warning}`);
}

const describeSubmission = (batch: Batch): string =>
  `Submitted ${batch.id}: ${counted(sizeOf(batch), 'job')}${batch.branch ? `, to land on ${batch.branch}` : ''}.`;

function rethrowIfMaybeAccepted(error: unknown): never {
  if (!(error instanceof UnavailableError && error.mayHaveArrived)) throw error;
  throw new SetupError(
    `${error.message}\nThe batch may have been accepted. Check \`sluice status\` before you run it again.`,
  );
}
