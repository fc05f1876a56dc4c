import { setTimeout as sleep } from 'node:timers/promises';
import { Stopwatch } from '../src/agents/stopwatch.ts';
import { REQUEUE } from '../src/jobs/outcome.ts';
import type { FencedJobId } from '../src/store/jobs/queue.ts';
import type { Store } from '../src/store/store.ts';
import { type AbortLevel, AttemptAbortController } from './abort-controller.ts';
import { runAttempt } from './attempt.ts';
import type { WorkerServices } from './context.ts';
import { keepLeaseAlive, LEASE_MS, type RunningAttempt } from './lease.ts';

export interface Worker {
  /** Starts or stops taking new jobs. Running jobs are not affected. */
  setTakingJobs(enabled: boolean): Promise<void>;
  /** Requeues every running job, and returns within `graceMs` even if Redis is gone. */
  stop(graceMs: number): Promise<void>;
}

/** Commands get little time at shutdown, because running one again is free. A model call that is aborted is paid twice. */
const COMMAND_GRACE_MS = 3000;
/** The part of the shutdown grace period that is kept for requeueing the jobs whose model calls were aborted. */
const REQUEUE_MS = 2000;

export async function startWorker(id: string, store: Store, context: WorkerServices): Promise<Worker> {
  const { log } = context;
  const running = new Set<RunningAttempt>();
  const leaseEnded = new AbortController();
  let isStopping = false;

  async function processJob(claim: FencedJobId): Promise<void> {
    const runningAttempt = {
      claim,
      abortController: new AttemptAbortController(),
      claimedAt: performance.now(),
      isClaimed: false,
    };
    running.add(runningAttempt);
    try {
      const attempt = await store.attempts.claim(claim, { id, leaseMs: LEASE_MS });
      if (!attempt) return;
      runningAttempt.isClaimed = true;
      runningAttempt.abortController.setTimeLimit(attempt.journal.workedMs, attempt.spec.timeout_seconds);
      const ids = { job_id: claim.id, batch_id: attempt.batchId };
      log.debug(ids, 'Job started');

      const stopwatch = new Stopwatch();
      const outcome = isStopping
        ? REQUEUE
        : await runAttempt(context, attempt, runningAttempt.abortController, stopwatch);
      await attempt.journal.compress();
      const next = await store.attempts.finish(attempt, outcome, stopwatch.times);
      if (!next) log.info(ids, 'Job was cancelled or taken over');
      else if (next.error)
        log.warn({ ...ids, ...next.error }, next.state === 'dead' ? 'Job is dead' : 'Attempt failed');
      else if (next.result) log.info({ commit: next.result.commit, ...ids }, 'Job succeeded');
      else log.debug({ ...ids, waiting_on: next.wait?.on }, 'Job waits');
    } catch (err) {
      log.error(
        { err, job_id: claim.id },
        'Could not claim or finish an attempt. A maintenance task will rescue its job',
      );
    } finally {
      running.delete(runningAttempt);
    }
  }

  await keepLeaseAlive({ workers: store.workers, worker: id, log }, running, leaseEnded.signal);
  const consumer = store.queue.consume(id, processJob);

  return {
    setTakingJobs: (enabled) => consumer.take(enabled),

    async stop(graceMs) {
      isStopping = true;
      const finished = consumer.stop().then(() => true);
      const callGraceMs = Math.max(graceMs / 2, graceMs - REQUEUE_MS);
      const commandGraceMs = Math.min(COMMAND_GRACE_MS, callGraceMs);
      const levels: [AbortLevel, number][] = [
        ['new_steps', commandGraceMs],
        ['commands', callGraceMs - commandGraceMs],
        ['model_calls', graceMs - callGraceMs],
      ];
      for (const [level, ms] of levels) {
        for (const { abortController } of running) abortController.stop(REQUEUE, level);
        if (await Promise.race([finished, sleep(ms, false, { ref: false })])) break;
        // No job is running, so BullMQ can only be waiting for a Redis that is down.
        if (running.size === 0) break;
      }
      leaseEnded.abort();
      if (running.size === 0) await Promise.race([store.workers.reap(id).catch(() => {}), sleep(500)]);
    },
  };
}
