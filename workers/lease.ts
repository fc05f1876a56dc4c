import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { REQUEUE } from '../src/jobs/outcome.ts';
import type { Claim } from '../src/store/jobs/queue.ts';
import type { Workers } from '../src/store/jobs/workers.ts';
import type { AttemptAbortController } from './abort-controller.ts';

/** Longer, and a dead worker's jobs stand still for longer. Shorter, and a hiccup throws away the calls in flight. */
export const LEASE_MS = 8000;
const BEAT_MS = 1000;
/** A worker that is cut off stops this much before anyone may take its jobs. */
const MARGIN_MS = 750;

export interface Running {
  claim: Claim;
  abortController: AttemptAbortController;
  /** By `performance.now()`. A claim renews the lease too. */
  claimedAt: number;
  owns: boolean;
}

/** Keeps a worker's lease alive, and stops each attempt that has lost its job or can no longer be sure of it. */
export async function holdLease(
  { workers, worker, log }: { workers: Workers; worker: string; log: Logger },
  running: ReadonlySet<Running>,
  signal: AbortSignal,
): Promise<void> {
  let renewedAt = performance.now();

  async function beat(): Promise<void> {
    const sentAt = performance.now();
    const owners = [...running].filter((attempt) => attempt.owns);
    const revoked = await workers.heartbeat(
      worker,
      LEASE_MS,
      owners.map((attempt) => attempt.claim),
    );
    renewedAt = sentAt;
    for (const { claim, abortController } of owners) {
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
  await beat();
  void (async () => {
    while (await sleep(Math.max(0, renewedAt + BEAT_MS - performance.now()), true, { signal }).catch(() => false)) {
      await beat().catch(async (err: unknown) => {
        if (!signal.aborted) log.error({ err }, 'Could not renew the lease');
        await sleep(BEAT_MS);
      });
    }
  })();
}
