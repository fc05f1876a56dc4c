import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import type { LuaList } from '../scripts.ts';
import type { Attempts } from './attempts.ts';
import type { FencedJobId } from './queue.ts';

/** Tracks which workers are alive, and rescues the jobs of those that are not. */
export interface Workers {
  /** Renews the worker's lease, and returns its attempts that have lost their job. */
  heartbeat(worker: string, leaseMs: number, attempts: FencedJobId[]): Promise<FencedJobId[]>;
  /** Calls `listener` as soon as the worker loses a job, which is sooner than the next heartbeat would show it. */
  onRevoked(worker: string, listener: (jobId: string) => void): Promise<void>;
  expired(): Promise<string[]>;
  /**
   * Requeues a worker's jobs, frees their slots and closes its calls. Several processes may run it at once. Pass
   * `unlessAlive` for a worker that is only presumed dead. Otherwise, if it resumed, it would lose each job as soon as
   * it claimed it.
   */
  reap(worker: string, options?: { unlessAlive: boolean }): Promise<void>;
}

/** This is several times the longest delay between a worker's attempts to reconnect. */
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
      Object.values(await run<LuaList<FencedJobId>>('jobs/heartbeat', { worker, lease, attempts: claims })),

    async onRevoked(worker, listener) {
      const subscriber = connect().on('message', (_channel: string, jobId: string) => listener(jobId));
      await subscriber.subscribe(key('worker', worker, 'revoked'));
    },

    expired: async () =>
      Object.values(await run<LuaList<string>>('jobs/find-dead-workers', { grace: RECONNECT_GRACE_MS })),

    async reap(worker, options) {
      for (;;) {
        const owned = await run<LuaList<string> | false>('gate/reap-worker', {
          worker,
          unless_alive: options?.unlessAlive,
        });
        if (!owned) return;
        const jobs = Object.values(owned);
        if (jobs.length === 0) break;
        await Promise.all(jobs.map((id) => rescueFrom(worker, id)));
      }
      // The slots are freed last, so that the rescued jobs are already queued ahead of new ones.
      await queue.freeSlots(worker);
    },
  };
}
