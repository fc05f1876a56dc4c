import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch, Job } from '../../jobs/job.ts';
import { type BatchProgress, createProgressView, type Output, type ProgressView } from '../progress.ts';
import { playMishaps } from './mishaps.ts';
import { startProvider } from './provider.ts';
import { Roster } from './roster.ts';
import { batchFor, makeRepository } from './sample.ts';
import { summarise } from './summary.ts';
import { startThrowaway, type Throwaway } from './throwaway.ts';

const BIN = new URL('../main.js', import.meta.url);
const WORKERS = 2;
const MAX_CONCURRENT = 8;
const POLL_MS = 500;
/** Only ends a batch that is stuck, so it leaves room for a very busy machine. */
const PATIENCE_MS = 180_000;

const EXIT = { succeeded: 0, failed: 1, interrupted: 130 };

const INTRODUCTION = `The provider in this demo is simulated: it needs no key and costs nothing.
The daemon, its workers, Redis, git and every command are real.
`;

/** `sluice demo`. Returns the exit code. */
export async function demo(env: NodeJS.ProcessEnv, output: Output, stopped: Promise<void>): Promise<number> {
  const interruption = new AbortController();
  void stopped.then(() => interruption.abort());
  const view = createProgressView(output);
  view.say(INTRODUCTION);
  try {
    return (await perform(env, view, interruption.signal)) ? EXIT.succeeded : EXIT.failed;
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
    view.say('\nStopped. The demo has left nothing behind.');
    return EXIT.interrupted;
  }
}

async function perform(env: NodeJS.ProcessEnv, view: ProgressView, signal: AbortSignal): Promise<boolean> {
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
    const daemon = await startThrowaway({
      bin: BIN,
      simulator,
      workers: WORKERS,
      maxConcurrent: MAX_CONCURRENT,
      provider: { probe_seconds: 1 },
      env,
      onLog: (entry) => roster.read(entry),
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
        `  ${input.jobs?.length} agents, ${MAX_CONCURRENT} at a time, each rewrite a shell script and must pass its test.`,
    );
    const startedAt = performance.now();
    const { id } = await daemon.client<Batch>('POST', '/v1/batches', input);
    const { batch, jobs } = await follow(daemon, id, view, signal).finally(() => view.close());

    process.off('exit', discardRepo);
    view.say(summarise({ batch, jobs, repo, simulator, seconds: (performance.now() - startedAt) / 1000 }));
    return batch.state === 'succeeded';
  } finally {
    for (const step of undo.reverse()) await step();
  }
}

async function follow(
  daemon: Throwaway,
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
