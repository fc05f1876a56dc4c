import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, listAll, listFailures, UnavailableError } from '../client/client.ts';
import { oneLine, printable } from '../client/format.ts';
import { fetchNextSteps } from '../client/next-steps/fetch.ts';
import { type RunArguments, type Step, step } from '../client/next-steps/steps.ts';
import { retryingClient } from '../client/retrying-client.ts';
import { formatWait } from '../client/summaries.ts';
import { SetupError } from '../config/setup-error.ts';
import type { FailureGroup } from '../jobs/failures.ts';
import type { Batch, Job } from '../jobs/job.ts';
import type { LimitsView } from '../reports/limits.ts';
import { describeBatch } from './format/describe-batch.ts';
import { printSteps } from './format/next-steps.ts';
import { type JsonOption, printNote, printResult } from './format/output.ts';
import { createProgressView } from './format/progress.ts';
import { stopRequested } from './signals.ts';

export interface FollowOptions extends JsonOption {
  follow?: boolean;
}

export const EXIT = { succeeded: 0, failed: 1, paused: 3, detached: 130 } as const;

const POLL_MS = 300;
const MAX_DEAD_SHOWN = 100;
const MAX_FLAGGED_SHOWN = 20;
const JOBS_SEARCHED = 100;
/** These waits can last for hours, so they get an explanation as well as a count. */
const LONG_WAITS = ['quota', 'provider', 'repository', 'budget', 'schedule', 'paused'] as const;

/** Returns a signal that is aborted by Ctrl-C or another stop signal. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  void stopRequested().then(() => controller.abort());
  return controller.signal;
}

export const listDeadJobs = async (client: Client, { id, counts }: Batch, maxItems = MAX_DEAD_SHOWN): Promise<Job[]> =>
  counts.dead === 0 ? [] : listAll<Job>(client, '/v1/jobs', { batch_id: id, state: 'dead' }, maxItems);

/** Lists the jobs that count as flagged. It asks by kind, because `any` would include those that only changed nothing. */
export async function listFlaggedJobs(client: Client, batch: Batch, maxItems = MAX_FLAGGED_SHOWN): Promise<Job[]> {
  const lists = await Promise.all(
    Object.entries(batch.result_counts.by_flag)
      .filter(([flag, count]) => count > 0 && flag !== 'no_changes')
      .map(([flag]) => listAll<Job>(client, '/v1/jobs', { batch_id: batch.id, flag }, maxItems)),
  );
  return [...new Map(lists.flat().map((job) => [job.id, job])).values()].slice(0, maxItems);
}

/** Shows a batch's progress until it ends or pauses, then prints a summary. Returns the exit code. */
export async function follow(
  client: Client,
  first: Batch,
  options: JsonOption,
  signal = interruptSignal(),
  run?: RunArguments,
): Promise<number> {
  const view = createProgressView(options.json ? process.stderr : process.stdout);
  const log = (message: string): void => view.log(printable(message));
  const call = retryingClient(client, log, signal, true);
  const hasStopped = ({ state, paused, counts, sync }: Batch): boolean =>
    state !== 'running' || (paused && counts.running === 0 && sync?.state !== 'running');
  let batch = first;
  let dead: Job[];
  let flagged: Job[];
  let failures: FailureGroup[];
  let steps: Step[];
  let lastPhase: string | undefined;

  try {
    for (view.update(batch); !hasStopped(batch); view.update(batch)) {
      const phase = phaseOf(batch);
      const note = phase && phase !== lastPhase && (await describePhase(call, batch, phase));
      if (note) log(note);
      lastPhase = phase;
      await sleep(POLL_MS, undefined, { signal });
      batch = await call<Batch>('GET', `/v1/batches/${batch.id}`, undefined, { signal });
    }
    dead = await listDeadJobs(call, batch);
    flagged = await listFlaggedJobs(call, batch);
    failures = await listFailures(call, batch.id);
    steps = await fetchNextSteps(call, batch, { failures, run });
  } catch (error) {
    if (signal.aborted) {
      printResult(options, batch, '', `Detached. ${batch.id} keeps running.`);
      if (options.json) printNote(`Detached. ${batch.id} keeps running.`);
      printSteps(options, [step.follow(batch.id), step.cancel(batch.id)]);
      return EXIT.detached;
    }
    if (!(error instanceof UnavailableError)) throw error;
    throw new SetupError(
      `${error.message}\n${batch.id} continues when the daemon is back. Follow it with \`${step.follow(batch.id).command}\`.`,
    );
  } finally {
    view.close();
  }

  printResult(
    options,
    { ...batch, dead_jobs: dead, flagged_jobs: flagged, failures },
    '',
    ...describeBatch(batch, dead, flagged, failures),
  );
  printSteps(options, steps);
  if (batch.state === 'running') return EXIT.paused;
  return batch.state === 'succeeded' ? EXIT.succeeded : EXIT.failed;
}

type Phase = 'verifying' | 'ending' | (typeof LONG_WAITS)[number];

function phaseOf({ verifying, counts, waiting, waiting_detail, sync }: Batch): Phase | undefined {
  if (waiting_detail) return 'ending';
  if (verifying) return 'verifying';
  if (sync?.state === 'running') return undefined;
  return counts.running === 0 ? LONG_WAITS.find((wait) => waiting[wait]) : undefined;
}

async function describePhase(
  client: Client,
  { id, final_verify = '', waiting_detail }: Batch,
  phase: Phase,
): Promise<string | undefined> {
  if (phase === 'ending') return `Waiting: ${oneLine(waiting_detail ?? '', 400)}`;
  if (phase === 'verifying') return `Verifying the merged branch: ${oneLine(final_verify, 200)}`;
  if (phase === 'paused') {
    // Jobs also wait like this behind a canary, and for a moment after a pause has ended.
    const { paused } = await client<LimitsView>('GET', '/v1/limits');
    return paused ? 'The daemon is paused. Resume it with `sluice resume`.' : undefined;
  }
  const queued = await listAll<Job>(client, '/v1/jobs', { batch_id: id, state: 'queued' }, JOBS_SEARCHED);
  const example = queued.find((job) => job.waiting_on === phase);
  return `Jobs are ${example ? oneLine(formatWait(example), 400) : `waiting on ${phase}`}`;
}
