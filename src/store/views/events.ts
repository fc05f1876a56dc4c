import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SluiceEvent } from '../../jobs/job.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';

export interface StoredEvent {
  /** Where to go on from, after this event. */
  id: string;
  event: SluiceEvent;
}

export interface Events {
  /** The id of the newest event. */
  latest(): Promise<string>;
  /** Whether events after this id may already have been dropped. */
  hasGapAfter(id: string): Promise<boolean>;
  /** Yields events in runs, as fast as the caller takes them, until `signal` is aborted. */
  follow(after: string, signal: AbortSignal): AsyncGenerator<StoredEvent[]>;
}

const STREAM = key('events');
const PAGE = 500;
/** Lets a burst gather, so that a busy fleet wakes its subscribers a few dozen times a second and no more. */
const GATHER_MS = 20;

function isBefore(a: string, b: string): boolean {
  const [[aTime = 0, aCount = 0], [bTime = 0, bCount = 0]] = [a.split('-').map(Number), b.split('-').map(Number)];
  return aTime === bTime ? aCount < bCount : aTime < bTime;
}

function toEvent([id, [, type = '', , jobId, , batchId, , data = '{}']]: [string, string[]]): StoredEvent {
  const at = new Date(Number.parseInt(id, 10)).toISOString();
  return { id, event: { type, at, job_id: jobId || null, batch_id: batchId || null, data: JSON.parse(data) } };
}

/** Each follower reads at its own speed from its own position. One blocked connection tells them all when to look. */
export function createEvents({ redis, connect }: StoreContext): Events {
  const bell = new EventEmitter().setMaxListeners(0);
  let newest: string | undefined;

  async function ring(from: string): Promise<void> {
    const watcher = connect();
    for (newest = from; watcher.status !== 'end'; await sleep(GATHER_MS, undefined, { ref: false })) {
      try {
        await watcher.xread('COUNT', 1, 'BLOCK', 5000, 'STREAMS', STREAM, newest);
        newest = (await watcher.xrevrange(STREAM, '+', '-', 'COUNT', 1))[0]?.[0] ?? newest;
        bell.emit('ring');
      } catch {
        // Redis is away. Followers find that out for themselves.
      }
    }
  }

  return {
    latest: async () => (await redis.xrevrange(STREAM, '+', '-', 'COUNT', 1))[0]?.[0] ?? '0-0',

    async hasGapAfter(id) {
      const oldest = (await redis.xrange(STREAM, '-', '+', 'COUNT', 1))[0]?.[0];
      return isBefore('0-0', id) && (oldest === undefined || isBefore(id, oldest));
    },

    async *follow(after, signal) {
      if (newest === undefined) void ring('0-0');
      for (let position = after; !signal.aborted; ) {
        const events = (await redis.xrange(STREAM, `(${position}`, '+', 'COUNT', PAGE)).map(toEvent);
        position = events.at(-1)?.id ?? position;
        if (events.length > 0) yield events;
        else if (!isBefore(position, newest ?? position)) await once(bell, 'ring', { signal }).catch(() => {});
        else await sleep(GATHER_MS);
      }
    },
  };
}
