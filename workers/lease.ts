import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { REQUEUE } from '../src/jobs/outcome.ts';
import type { FencedJobId } from '../src/store/jobs/queue.ts';
import type { Workers } from '../src/store/jobs/workers.ts';
import type { AttemptAbortController } from './abort-controller.ts';

/** A longer lease delays the rescue of a dead worker's jobs. With a shorter one, a brief stall aborts the calls in flight. */
export const LEASE_MS = 8000;
const HEARTBEAT_MS = 1000;
/** A worker that cannot reach Redis stops its attempts this long before its lease expires and others may take them. */
const MARGIN_MS = 750;

export interface RunningAttempt {
  claim: FencedJobId;
  abortController: AttemptAbortController;
  /** In `performance.now()` time. Claiming a job also renews the lease. */
  claimedAt: number;
  isClaimed: boolean;
}

/** Renews a worker's lease. Aborts an attempt when its job is cancelled or taken over, or when the lease is about to expire. */
export async function keepLeaseAlive(
  { workers, worker, log }: { workers: Workers; worker: string; log: Logger },
  running: ReadonlySet<RunningAttempt>,
  signal: AbortSignal,
): Promise<void> {
  let renewedAt = performance.now();

  async function heartbeat(): Promise<void> {
    const sentAt = performance.now();
    const claimed = [...running].filter((attempt) => attempt.isClaimed);
    const revoked = await workers.heartbeat(
      worker,
      LEASE_MS,
      claimed.map((attempt) => attempt.claim),
    );
    renewedAt = sentAt;
    for (const { claim, abortController } of claimed) {
      if (revoked.some(({ id, fence }) => id === claim.id && fence === claim.fence))
        abortController.stop({ kind: 'revoked' });
    }
  }

  const watchdog = setInterval(() => {
    for (const { abortController, claimedAt } of running) {
      if (performance.now() > Math.max(renewedAt, claimedAt) + LEASE_MS - MARGIN_MS) abortController.stop(REQUEUE);
    }
  }, MARGIN_MS / 3);
  signal.addEventListener('abort', () => clearInterval(watchdog));

  await workers.onRevoked(worker, (id) => {
    for (const { claim, abortController } of running) if (claim.id === id) abortController.stop({ kind: 'revoked' });
  });
  await heartbeat();
  void (async () => {
    while (
      await sleep(Math.max(0, renewedAt + HEARTBEAT_MS - performance.now()), true, { signal }).catch(() => false)
    ) {
      await heartbeat().catch(async (err: unknown) => {
        if (!signal.aborted) log.error({ err }, 'Could not renew the lease');
        await sleep(HEARTBEAT_MS);
      });
    }
  })();
}
