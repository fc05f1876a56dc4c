import { setTimeout as sleep } from 'node:timers/promises';
import { Stopwatch } from '../src/agents/stopwatch.ts';
import { REQUEUE } from '../src/jobs/outcome.ts';
import type { Claim } from '../src/store/jobs/queue.ts';
import type { Store } from '../src/store/store.ts';
import { type AbortLevel, AttemptAbortController } from './abort-controller.ts';
import { runAttempt } from './attempt.ts';
import type { WorkerContext } from './context.ts';
import { holdLease, LEASE_MS, type Running } from './lease.ts';

export interface Worker {
  /** Whether it takes new jobs. */
  takeJobs(isWanted: boolean): Promise<void>;
  /** Hands every job back, and returns within `graceMs` even if Redis is gone. */
  stop(graceMs: number): Promise<void>;
}

/** A command that is cut short runs again for free, so it gets little time. A reply that is cut short is paid twice. */
const COMMAND_GRACE_MS = 3000;
/** Kept back from the grace, to hand back the jobs whose calls had to be dropped. */
const HAND_BACK_MS = 2000;

export async function startWorker(id: string, store: Store, context: WorkerContext): Promise<Worker> {
  const { log } = context;
  const running = new Set<Running>();
  const leaseOver = new AbortController();
  let isStopping = false;

  async function take(claim: Claim): Promise<void> {
    const entry = { claim, abortController: new AttemptAbortController(), claimedAt: performance.now(), owns: false };
    running.add(entry);
    try {
      const attempt = await store.attempts.claim(claim, { id, leaseMs: LEASE_MS });
      if (!attempt) return;
      entry.owns = true;
      entry.abortController.setClock(attempt.journal.workedMs, attempt.spec.timeout_seconds);
      const ids = { job_id: claim.id, batch_id: attempt.batchId };
      log.debug(ids, 'Job started');

      const stopwatch = new Stopwatch();
      const outcome = isStopping ? REQUEUE : await runAttempt(context, attempt, entry.abortController, stopwatch);
      const next = await store.attempts.finish(attempt, outcome, stopwatch.times);
      if (!next) log.info(ids, 'Job was cancelled or taken over');
      else if (next.error)
        log.warn({ ...ids, ...next.error }, next.state === 'dead' ? 'Job is dead' : 'Attempt failed');
      else if (next.result) log.info({ commit: next.result.commit, ...ids }, 'Job succeeded');
      else log.debug({ ...ids, waiting_on: next.wait?.on }, 'Job waits');
    } catch (err) {
      log.error({ err, job_id: claim.id }, 'Could not record an attempt. The sweep will rescue its job');
    } finally {
      running.delete(entry);
    }
  }

  await holdLease({ workers: store.workers, worker: id, log }, running, leaseOver.signal);
  const consumer = store.queue.consume(id, take);

  return {
    takeJobs: (isWanted) => consumer.take(isWanted),

    async stop(graceMs) {
      isStopping = true;
      const finished = consumer.stop().then(() => true);
      const callGraceMs = Math.max(graceMs / 2, graceMs - HAND_BACK_MS);
      const commandGraceMs = Math.min(COMMAND_GRACE_MS, callGraceMs);
      const stages: [AbortLevel, number][] = [
        ['new_steps', commandGraceMs],
        ['commands', callGraceMs - commandGraceMs],
        ['model_calls', graceMs - callGraceMs],
      ];
      for (const [level, ms] of stages) {
        for (const { abortController } of running) abortController.stop(REQUEUE, level);
        if (await Promise.race([finished, sleep(ms, false, { ref: false })])) break;
        // With no job in hand, only a Redis that is gone can be holding BullMQ up.
        if (running.size === 0) break;
      }
      leaseOver.abort();
      if (running.size === 0) await Promise.race([store.workers.reap(id).catch(() => {}), sleep(500)]);
    },
  };
}
