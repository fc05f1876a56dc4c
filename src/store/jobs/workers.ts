import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import type { LuaList } from '../scripts.ts';
import type { Attempts } from './attempts.ts';
import type { Claim } from './queue.ts';

/** Which workers are alive, and what becomes of the jobs of one that is not. */
export interface Workers {
  /** Renews the worker's lease, and returns those of its attempts that have lost their job. */
  heartbeat(worker: string, leaseMs: number, attempts: Claim[]): Promise<Claim[]>;
  /** Tells of a cancelled job sooner than the next heartbeat would. */
  onRevoked(worker: string, listener: (jobId: string) => void): Promise<void>;
  expired(): Promise<string[]>;
  /**
   * Requeues a worker's jobs, frees their slots and closes its calls. Safe to run in several processes. A worker that
   * is only thought dead needs `unlessAlive`: if it woke, it would be robbed of each job as fast as it claimed it.
   */
  reap(worker: string, options?: { unlessAlive: boolean }): Promise<void>;
}

/** Several times the longest pause between a worker's tries to reconnect. */
const RECONNECT_GRACE_MS = 2000;

export function createWorkers({ redis, run, queue, connect, log }: StoreContext, attempts: Attempts): Workers {
  async function rescueFrom(worker: string, id: string): Promise<void> {
    const [owner, fence] = await redis.hmget(key('job', id), 'worker', 'fence');
    if (owner !== worker) return;
    const next = await attempts.rescue({ id, fence: Number(fence) });
    if (next) log.warn({ job_id: id, worker, state: next.state }, 'Rescued a job from a worker that is gone');
  }

  return {
    heartbeat: async (worker, lease, claims) =>
      Object.values(await run<LuaList<Claim>>('jobs/heartbeat', { worker, lease, attempts: claims })),

    async onRevoked(worker, listener) {
      const subscriber = connect().on('message', (_channel: string, jobId: string) => listener(jobId));
      await subscriber.subscribe(key('worker', worker, 'revoked'));
    },

    expired: async () =>
      Object.values(await run<LuaList<string>>('jobs/find-dead-workers', { grace: RECONNECT_GRACE_MS })),

    async reap(worker, options) {
      for (;;) {
        const left = await run<LuaList<string> | false>('gate/bury-worker', {
          worker,
          unless_alive: options?.unlessAlive,
        });
        if (!left) return;
        const jobs = Object.values(left);
        if (jobs.length === 0) break;
        await Promise.all(jobs.map((id) => rescueFrom(worker, id)));
      }
      // Last, so that the rescued jobs are in the queue, ahead of new ones, when their slots come free.
      await queue.freeSlots(worker);
    },
  };
}
