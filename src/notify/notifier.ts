import type { Logger } from 'pino';
import type { Receiver } from '../config/receivers.ts';
import { backoffMs } from '../jobs/backoff.ts';
import type { DeliveryRecord, Pace } from '../store/notifications.ts';
import type { Store } from '../store/store.ts';
import { compose } from './compose.ts';
import type { Message } from './message.ts';
import { SEND_TIMEOUT_MS, Sender, type SendFailure } from './sender.ts';

/** This is well under every service's limit. The lowest is DingTalk's 20 messages a minute. */
const PACE: Pace = { burst: 5, interval_ms: 30_000 };
const LEASE_MS = 2 * SEND_TIMEOUT_MS;
const FIRST_RETRY_MS = 5000;
/** A wrong `Retry-After` must not silence a receiver for the night. */
const MAX_RETRY_AFTER_MS = 3600_000;
/** A message that the receiver objects to is dropped after this many tries, so that it does not block the later ones. */
const MAX_REFUSALS = 3;
const GONE = 410;
const UNTIL_RESTART_MS = 365 * 24 * 3600_000;

/** Delivers one receiver's queued events, in order and at least once. */
export class Notifier {
  readonly #receiver: Receiver;
  readonly #sender: Sender;
  readonly #store: Store;
  readonly #log: Logger;

  constructor(receiver: Receiver, store: Store, variables: NodeJS.ProcessEnv, log: Logger) {
    this.#receiver = receiver;
    this.#sender = new Sender(receiver, variables);
    this.#store = store;
    this.#log = log.child({ receiver: receiver.name });
  }

  /** Sends the next message, if one is due. */
  async tick(): Promise<void> {
    const next = await this.#nextMessage();
    if (!next) return;
    const failure = await this.#sender.send(next.message);
    const record: DeliveryRecord = failure ? afterFailure(failure, next.failures + 1) : { outcome: 'delivered' };
    await this.#store.notifications.recordOutcome(this.#receiver.name, next.message.id, record);
    if (failure) this.#log.warn(record, 'A notification was not delivered');
  }

  close(): Promise<void> {
    return this.#sender.close();
  }

  async #nextMessage(): Promise<{ message: Message; failures: number } | undefined> {
    const { notifications } = this.#store;
    const { name } = this.#receiver;
    const claim = await notifications.claim<Message>(this.#receiver, PACE, LEASE_MS);
    if (!claim || 'message' in claim) return claim;
    const message = await compose(name, claim.events, this.#store);
    return (await notifications.saveMessage(name, message, claim.events, PACE)) ? { message, failures: 0 } : undefined;
  }
}

/** Decides what becomes of a message that has now failed `failures` times. */
export function afterFailure(failure: SendFailure, failures: number): DeliveryRecord {
  const { error, isAboutMessage, status, retryAfterMs = 0 } = failure;
  if (isAboutMessage && failures >= MAX_REFUSALS) return { outcome: 'dropped', error };
  if (status === GONE)
    return { outcome: 'failed', error: `${error}. Nothing is sent until Sluice restarts.`, retry_ms: UNTIL_RESTART_MS };
  const backoff = backoffMs(FIRST_RETRY_MS, failures, Math.random());
  return {
    outcome: 'failed',
    error,
    retry_ms: Math.ceil(Math.max(backoff, Math.min(retryAfterMs, MAX_RETRY_AFTER_MS))),
  };
}
