import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SignInCode } from '../../../api/sign-in.ts';
import type { Batch, Job } from '../../../jobs/job.ts';
import { type BatchProgress, createProgressView, type ProgressView } from '../../format/progress.ts';
import { signInLink } from '../../format/sign-in-link.ts';
import { injectFailures } from './failures.ts';
import { startProvider } from './provider.ts';
import { batchFor, makeRepository } from './sample.ts';
import { summarize } from './summary.ts';
import { startTempDaemon, type TempDaemon } from './temp-daemon.ts';
import { EXIT_WAIT_MINUTES, START_WAIT_SECONDS, UserPrompts } from './user-prompts.ts';
import { WorkerTracker } from './worker-tracker.ts';

const WORKERS = 2;
const MAX_CONCURRENT = 8;
const POLL_MS = 500;
/** Only meant to end a stuck batch, so it is long enough for a very busy machine. */
const BATCH_TIMEOUT_MS = 180_000;

const EXIT = { succeeded: 0, failed: 1, interrupted: 130 };

const INTRODUCTION = `The provider in this demo is simulated: it needs no key and costs nothing.
The daemon, its workers, Redis, git and every command are real.
`;

const NOTICE = 'Demo: the provider is simulated, and so is the money. The daemon, its workers, Redis and git are real.';
/** These limits give the dashboard rate-limit buckets to show, and are high enough not to slow the run. */
const PROVIDER = { probe_seconds: 1, requests_per_minute: 600, tokens_per_minute: 300_000, burst_seconds: 10 };

type Terminal = Pick<NodeJS.Process, 'env' | 'stdin' | 'stdout'>;

/** `sluice demo`. Returns the exit code. */
export async function demo({ env, stdin, stdout }: Terminal, stopped: Promise<void>): Promise<number> {
  const interruption = new AbortController();
  void stopped.then(() => interruption.abort());
  const view = createProgressView(stdout);
  const prompts = stdin.isTTY && stdout.isTTY && !env.CI ? new UserPrompts(stdin) : undefined;
  view.log(INTRODUCTION);
  try {
    return (await runDemo(env, view, prompts, interruption.signal)) ? EXIT.succeeded : EXIT.failed;
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
    view.log('\nStopped. The demo has left nothing behind.');
    return EXIT.interrupted;
  }
}

async function runDemo(
  env: NodeJS.ProcessEnv,
  view: ProgressView,
  prompts: UserPrompts | undefined,
  signal: AbortSignal,
): Promise<boolean> {
  const repo = mkdtempSync(join(tmpdir(), 'sluice-demo-'));
  const discardRepo = (): void => rmSync(repo, { recursive: true, force: true, maxRetries: 5 });
  process.once('exit', discardRepo);

  const cleanups: (() => unknown)[] = [];
  try {
    await makeRepository(repo, env);
    const provider = await startProvider();
    const { simulator } = provider;
    cleanups.push(() => simulator.close());

    const workers = new WorkerTracker();
    const daemon = await startTempDaemon({
      simulator,
      workers: WORKERS,
      maxConcurrent: MAX_CONCURRENT,
      provider: PROVIDER,
      config: { dashboard_notice: NOTICE },
      env,
      onLog(entry) {
        workers.onLog(entry);
        prompts?.onLog(entry);
      },
      signal,
    });
    cleanups.push(() => daemon.stop());

    const finished = new AbortController();
    cleanups.push(() => finished.abort());
    injectFailures({ provider, workers, log: (message) => view.log(message), signal: finished.signal }).catch(
      (error) => {
        if (!finished.signal.aborted) view.log(`A failure could not be injected: ${String(error)}`);
      },
    );

    const input = batchFor(repo);
    view.log(
      `> Sluice is up at ${daemon.url} with ${WORKERS} workers.\n` +
        `  ${input.jobs?.length} agents, ${MAX_CONCURRENT} at a time, each rewrite a shell script and must pass its test.\n` +
        `  Watch them at ${await linkTo(daemon, '/?range=5m')}`,
    );
    if (prompts) {
      view.log(`  They start when you open the link, when you press Enter, or in ${START_WAIT_SECONDS} s.`);
      await prompts.beforeBatch(signal);
      signal.throwIfAborted();
    }
    const startedAt = performance.now();
    const { id } = await daemon.client<Batch>('POST', '/v1/batches', input);
    const { batch, jobs } = await follow(daemon, id, view, signal).finally(() => view.close());

    process.off('exit', discardRepo);
    view.log(summarize({ batch, jobs, repo, simulator, seconds: (performance.now() - startedAt) / 1000 }));
    if (prompts) {
      view.log(`\nThe dashboard stays up until Enter or Ctrl-C, for up to ${EXIT_WAIT_MINUTES} minutes:`);
      view.log(`  ${await linkTo(daemon, `/batches/${id}`)}`);
      await prompts.afterBatch(signal);
    }
    return batch.state === 'succeeded';
  } finally {
    for (const step of cleanups.reverse()) await step();
  }
}

const linkTo = async ({ url, client }: TempDaemon, page: string): Promise<string> =>
  signInLink(url + page, await client<SignInCode>('POST', '/v1/sign-in-codes'));

async function follow(
  daemon: TempDaemon,
  id: string,
  view: ProgressView,
  signal: AbortSignal,
): Promise<{ batch: Batch; jobs: Job[] }> {
  const deadline = performance.now() + BATCH_TIMEOUT_MS;
  for (;;) {
    const batch = await daemon.client<Batch>('GET', `/v1/batches/${id}`);
    const jobs = await daemon.jobsOf(id);
    view.update(progressOf(batch, jobs));
    if (batch.state !== 'running' || performance.now() > deadline) return { batch, jobs };
    await sleep(POLL_MS, undefined, { signal });
  }
}

/** Computes the state counts and the wait counts from the same job list, so that they agree. */
function progressOf({ usage }: Batch, jobs: Job[]): BatchProgress {
  const counts = { queued: 0, running: 0, succeeded: 0, dead: 0, cancelled: 0, skipped: 0 };
  const waiting: Record<string, number> = {};
  for (const { state, waiting_on: reason } of jobs) {
    counts[state]++;
    if (reason) waiting[reason] = (waiting[reason] ?? 0) + 1;
  }
  return { counts, waiting, usage };
}
