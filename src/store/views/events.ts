import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SluiceEvent } from '../../jobs/job.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';

export interface StoredEvent {
  /** A reader continues after this id. */
  id: string;
  event: SluiceEvent;
}

export interface Events {
  /** Returns the id of the newest event. */
  latest(): Promise<string>;
  /** Returns whether events after this id may already have been trimmed from the stream. */
  hasGapAfter(id: string): Promise<boolean>;
  /** Yields events in groups, as fast as the caller takes them, until `signal` is aborted. */
  follow(after: string, signal: AbortSignal): AsyncGenerator<StoredEvent[]>;
}

const STREAM = key('events');
const PAGE_SIZE = 500;
/** This delay groups a burst of events, so that a busy fleet wakes its subscribers only a few dozen times a second. */
const DEBOUNCE_MS = 20;

function isBefore(a: string, b: string): boolean {
  const [[aTime = 0, aCount = 0], [bTime = 0, bCount = 0]] = [a.split('-').map(Number), b.split('-').map(Number)];
  return aTime === bTime ? aCount < bCount : aTime < bTime;
}

export type StreamEntry = [id: string, fields: string[]];

export function toEvent([id, [, type = '', , jobId, , batchId, , data = '{}']]: StreamEntry): StoredEvent {
  const at = new Date(Number.parseInt(id, 10)).toISOString();
  return { id, event: { type, at, job_id: jobId || null, batch_id: batchId || null, data: JSON.parse(data) } };
}

/**
 * Each follower reads at its own speed from its own position. One blocking connection tells them all about new events.
 */
export function createEvents({ redis, connect }: StoreContext): Events {
  const notifier = new EventEmitter().setMaxListeners(0);
  let newest: string | undefined;

  async function watch(from: string): Promise<void> {
    const watcher = connect();
    for (newest = from; watcher.status !== 'end'; await sleep(DEBOUNCE_MS, undefined, { ref: false })) {
      try {
        await watcher.xread('COUNT', 1, 'BLOCK', 5000, 'STREAMS', STREAM, newest);
        newest = (await watcher.xrevrange(STREAM, '+', '-', 'COUNT', 1))[0]?.[0] ?? newest;
        notifier.emit('appended');
      } catch {
        // Redis is unavailable. The followers get that error from their own reads.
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
      if (newest === undefined) void watch('0-0');
      for (let position = after; !signal.aborted; ) {
        const events = (await redis.xrange(STREAM, `(${position}`, '+', 'COUNT', PAGE_SIZE)).map(toEvent);
        position = events.at(-1)?.id ?? position;
        if (events.length > 0) yield events;
        else if (!isBefore(position, newest ?? position)) await once(notifier, 'appended', { signal }).catch(() => {});
        else await sleep(DEBOUNCE_MS);
      }
    },
  };
}
