import type { Redis } from 'ioredis';
import type { DeliveryOutcome, NotifyEvent, ReceiverStatus } from '../jobs/notifications.ts';
import type { StoreContext } from './context.ts';
import { key } from './keys.ts';
import { type StoredEvent, type StreamEntry, toEvent } from './views/events.ts';

export interface Subscription {
  name: string;
  events: readonly NotifyEvent[];
}

/** `burst` messages may go at once, and then one each `interval_ms`. */
export interface Pace {
  burst: number;
  interval_ms: number;
}

/** Either a saved message that has failed `failures` times, or the events for a new one. */
export type Claim<Message> = { message: Message; failures: number } | { events: StoredEvent[] };

export interface DeliveryRecord {
  outcome: DeliveryOutcome;
  error?: string;
  retry_ms?: number;
}

/** Each receiver's queue of events, and the one message that is on its way to it. */
export interface Notifications {
  /** Replaces the set of receivers. */
  subscribe(receivers: Subscription[]): Promise<void>;
  /** Returns what is due, and keeps it from other processes until its outcome is recorded or `leaseMs` has passed. */
  claim<Message>(receiver: Subscription, pace: Pace, leaseMs: number): Promise<Claim<Message> | undefined>;
  /** Replaces claimed events with their message. Returns false if another process has done so. */
  saveMessage(receiver: string, message: { id: string }, events: StoredEvent[], pace: Pace): Promise<boolean>;
  recordOutcome(receiver: string, messageId: string, record: DeliveryRecord): Promise<void>;
  status(receiver: string): Promise<ReceiverStatus>;
}

const typesOf = ({ events }: Subscription): string =>
  JSON.stringify(Object.fromEntries(events.map((type) => [type, true])));

export function createNotifications({ redis, run }: StoreContext): Notifications {
  return {
    subscribe: (receivers) =>
      run('notifications/subscribe', { receivers: Object.fromEntries(receivers.map((it) => [it.name, typesOf(it)])) }),

    async claim(receiver, pace, lease_ms) {
      type Reply = { message?: string; failures: number; events?: StreamEntry[] };
      const args = { receiver: receiver.name, types: typesOf(receiver), lease_ms, ...pace };
      const { message, failures, events } = await run<Reply>('notifications/claim', args);
      return message ? { message: JSON.parse(message), failures } : events && { events: events.map(toEvent) };
    },

    saveMessage: (receiver, message, events, { interval_ms }) =>
      run('notifications/save-message', {
        receiver,
        id: message.id,
        message: JSON.stringify(message),
        count: events.length,
        last_event: events.at(-1)?.id,
        interval_ms,
      }),

    recordOutcome: (receiver, id, record) => run('notifications/record-outcome', { receiver, id, ...record }),
    status: (receiver) => readReceiverStatus(redis, receiver),
  };
}

export async function readReceiverStatus(redis: Redis, name: string): Promise<ReceiverStatus> {
  const [state, queued] = await Promise.all([
    redis.hgetall(key('receiver', name)),
    redis.xlen(key('receiver', name, 'events')),
  ]);
  const count = (field: string): number => Number(state[field] ?? 0);
  const time = (field: string): string => new Date(count(field)).toISOString();
  return {
    name,
    pending: queued + count('message_events'),
    deliveries: { delivered: count('delivered'), failed: count('failed'), dropped: count('dropped') },
    last_delivered_at: state.delivered_at ? time('delivered_at') : null,
    failure: state.error
      ? { message: state.error, since: time('failing_since'), retry_at: state.due_at ? time('due_at') : null }
      : null,
  };
}
