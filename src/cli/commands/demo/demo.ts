import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SignInCode } from '../../../api/sign-in.ts';
import type { Batch, Job } from '../../../jobs/job.ts';
import { type BatchProgress, createProgressView, type ProgressView } from '../../format/progress.ts';
import { signInLink } from '../dashboard.ts';
import { Audience, CLOSING_MINUTES, OPENING_SECONDS } from './audience.ts';
import { playMishaps } from './mishaps.ts';
import { startProvider } from './provider.ts';
import { Roster } from './roster.ts';
import { batchFor, makeRepository } from './sample.ts';
import { summarise } from './summary.ts';
import { startTempDaemon, type TempDaemon } from './temp-daemon.ts';

const WORKERS = 2;
const MAX_CONCURRENT = 8;
const POLL_MS = 500;
/** Only ends a batch that is stuck, so it leaves room for a very busy machine. */
const PATIENCE_MS = 180_000;

const EXIT = { succeeded: 0, failed: 1, interrupted: 130 };

const INTRODUCTION = `The provider in this demo is simulated: it needs no key and costs nothing.
The daemon, its workers, Redis, git and every command are real.
`;

const NOTICE = 'Demo: the provider is simulated, and so is the money. The daemon, its workers, Redis and git are real.';
/** Ample, so that the dashboard has buckets to show and the run is no slower. */
const PROVIDER = { probe_seconds: 1, requests_per_minute: 600, tokens_per_minute: 300_000, burst_seconds: 10 };

type Terminal = Pick<NodeJS.Process, 'env' | 'stdin' | 'stdout'>;

/** `sluice demo`. Returns the exit code. */
export async function demo({ env, stdin, stdout }: Terminal, stopped: Promise<void>): Promise<number> {
  const interruption = new AbortController();
  void stopped.then(() => interruption.abort());
  const view = createProgressView(stdout);
  const audience = stdin.isTTY && stdout.isTTY && !env.CI ? new Audience(stdin) : undefined;
  view.say(INTRODUCTION);
  try {
    return (await perform(env, view, audience, interruption.signal)) ? EXIT.succeeded : EXIT.failed;
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
    view.say('\nStopped. The demo has left nothing behind.');
    return EXIT.interrupted;
  }
}

async function perform(
  env: NodeJS.ProcessEnv,
  view: ProgressView,
  audience: Audience | undefined,
  signal: AbortSignal,
): Promise<boolean> {
  const repo = mkdtempSync(join(tmpdir(), 'sluice-demo-'));
  const discardRepo = (): void => rmSync(repo, { recursive: true, force: true, maxRetries: 5 });
  process.once('exit', discardRepo);

  const undo: (() => unknown)[] = [];
  try {
    await makeRepository(repo, env);
    const provider = await startProvider();
    const { simulator } = provider;
    undo.push(() => simulator.close());

    const roster = new Roster();
    const daemon = await startTempDaemon({
      simulator,
      workers: WORKERS,
      maxConcurrent: MAX_CONCURRENT,
      provider: PROVIDER,
      config: { dashboard_notice: NOTICE },
      env,
      onLog(entry) {
        roster.read(entry);
        audience?.read(entry);
      },
      signal,
    });
    undo.push(() => daemon.stop());

    const over = new AbortController();
    undo.push(() => over.abort());
    playMishaps({ provider, roster, say: (message) => view.say(message), signal: over.signal }).catch((error) => {
      if (!over.signal.aborted) view.say(`A mishap could not be staged: ${String(error)}`);
    });

    const input = batchFor(repo);
    view.say(
      `> Sluice is up at ${daemon.url} with ${WORKERS} workers.\n` +
        `  ${input.jobs?.length} agents, ${MAX_CONCURRENT} at a time, each rewrite a shell script and must pass its test.\n` +
        `  Watch them at ${await linkTo(daemon, '/?range=5m')}`,
    );
    if (audience) {
      view.say(`  They start when you open it, at Enter, or in ${OPENING_SECONDS} s.`);
      await audience.seated(signal);
      signal.throwIfAborted();
    }
    const startedAt = performance.now();
    const { id } = await daemon.client<Batch>('POST', '/v1/batches', input);
    const { batch, jobs } = await follow(daemon, id, view, signal).finally(() => view.close());

    process.off('exit', discardRepo);
    view.say(summarise({ batch, jobs, repo, simulator, seconds: (performance.now() - startedAt) / 1000 }));
    if (audience) {
      view.say(`\nThe dashboard stays up until Enter or Ctrl-C, for up to ${CLOSING_MINUTES} minutes:`);
      view.say(`  ${await linkTo(daemon, `/batches/${id}`)}`);
      await audience.gone(signal);
    }
    return batch.state === 'succeeded';
  } finally {
    for (const step of undo.reverse()) await step();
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
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    const batch = await daemon.client<Batch>('GET', `/v1/batches/${id}`);
    const jobs = await daemon.jobsOf(id);
    view.update(progressOf(batch, jobs));
    if (batch.state !== 'running' || performance.now() > deadline) return { batch, jobs };
    await sleep(POLL_MS, undefined, { signal });
  }
}

/** Both kinds of count come from one listing, so that they agree. */
function progressOf({ usage }: Batch, jobs: Job[]): BatchProgress {
  const counts = { queued: 0, running: 0, succeeded: 0, dead: 0, cancelled: 0, skipped: 0 };
  const waiting: Record<string, number> = {};
  for (const { state, waiting_on: reason } of jobs) {
    counts[state]++;
    if (reason) waiting[reason] = (waiting[reason] ?? 0) + 1;
  }
  return { counts, waiting, usage };
}
