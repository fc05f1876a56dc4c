import { JOB_STATES, WAITS } from '../jobs/states.ts';
import type { StoreContext } from './context.ts';
import { key } from './keys.ts';
import type { LuaList } from './scripts.ts';
import type { Ticket } from './tickets.ts';

export interface Census {
  jobs: Record<string, number>;
  waiting: Record<string, number>;
  /** By a counter's name and its labels' values, joined by tabs. */
  counters: Record<string, string>;
  workers: number;
  limits?: string;
}

/** The small steps from which the background chores are made. */
export interface Upkeep {
  /** One page of the jobs in `state` that BullMQ has no entry for. */
  lostTickets(
    state: 'queued' | 'running' | 'dead',
    after: number,
  ): Promise<{ lost: Ticket[]; next: number | undefined }>;
  wakeRooms(intervalMs: number): Promise<void>;
  goOn(): Promise<void>;
  /** One page of the dead-letter queue. Returns where the next starts. */
  pruneDeadLetters(from: number): Promise<number>;
  /** Returns whether there may be more to delete. */
  expire(retentionMs: number): Promise<boolean>;
  census(): Promise<Census>;
}

export function createUpkeep({ redis, run, change, followUp, tickets }: StoreContext): Upkeep {
  return {
    async lostTickets(state, after) {
      const args = { state, after, limit: 1000, ticket_prefix: tickets.keyPrefix(state) };
      const { lost, last } = await run<{ lost: LuaList<Ticket>; last?: number }>('jobs/find-lost-tickets', args);
      return { lost: Object.values(lost), next: last };
    },

    wakeRooms: (interval) => change('jobs/wake-rooms', { interval, max_tranche: 256 }),
    pruneDeadLetters: (from) =>
      tickets.pruneDeadLetters(
        from,
        200,
        async ({ id, fence }) => Number(await redis.hget(key('job', id), 'fence')) === fence,
      ),
    goOn: () => followUp({ more: true }),
    expire: (retentionMs) => run('jobs/expire', { retention: Math.ceil(retentionMs), limit: 250 }),
    census: () => run('jobs/census', { states: JOB_STATES, waits: WAITS }),
  };
}
