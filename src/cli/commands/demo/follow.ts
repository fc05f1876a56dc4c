import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch, Job } from '../../../jobs/job.ts';
import type { BatchProgress } from '../../format/progress.ts';
import type { TempDaemon } from './temp-daemon.ts';

const POLL_MS = 400;
/** Only meant to end a stuck batch, so it is long enough for a very busy machine. */
const TIMEOUT_MS = 180_000;

export interface BatchStatus {
  batch: Batch;
  jobs: Job[];
}

interface FollowOptions {
  until: (batch: Batch) => boolean;
  onStatus?: (status: BatchStatus) => void;
  signal: AbortSignal;
}

/** Polls a batch until it meets a condition or the time is up, and returns its last status. */
export async function follow(
  daemon: TempDaemon,
  id: string,
  { until, onStatus, signal }: FollowOptions,
): Promise<BatchStatus> {
  const deadline = performance.now() + TIMEOUT_MS;
  for (;;) {
    const batch = await daemon.client<Batch>('GET', `/v1/batches/${id}`);
    const status = { batch, jobs: await daemon.jobsOf(id) };
    onStatus?.(status);
    if (until(batch) || performance.now() > deadline) return status;
    await sleep(POLL_MS, undefined, { signal });
  }
}

/** Computes the state counts and the wait counts from the same job list, so that they agree. */
export function progressOf({ batch: { usage }, jobs }: BatchStatus): BatchProgress {
  const counts = { queued: 0, running: 0, succeeded: 0, dead: 0, cancelled: 0, skipped: 0 };
  const waiting: Record<string, number> = {};
  for (const { state, waiting_on: reason } of jobs) {
    counts[state]++;
    if (reason) waiting[reason] = (waiting[reason] ?? 0) + 1;
  }
  return { counts, waiting, usage };
}
