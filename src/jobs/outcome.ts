import type { JobResult } from './job.ts';
import type { Reason, Wait } from './states.ts';

/** A place for the jobs that wait on one thing. It lets them out from `ms` after `as_of`, on Redis's clock. */
export interface WaitQueue {
  name: string;
  as_of: number;
  ms: number;
}

/** A job waits for a time, or until one of its rooms lets it out, or else only for a slot. */
export interface Waiting {
  on: Wait;
  detail?: string;
  forMs?: number;
  waitQueues?: WaitQueue[];
}

/** How an attempt ended. */
export type Outcome =
  | { kind: 'done'; result: JobResult }
  | { kind: 'wait'; wait: Waiting }
  | { kind: 'failed'; reason: Reason; message: string }
  /** Its worker died or fell silent. Another process says so on its behalf. */
  | { kind: 'crashed' }
  /** The job was cancelled or taken over, so this attempt has no say. */
  | { kind: 'revoked' };

export const failed = (reason: Reason, message: string): Outcome => ({ kind: 'failed', reason, message });

/** Gives the job back as it is, for any worker to go on with. */
export const REQUEUE: Outcome = { kind: 'wait', wait: { on: 'slot' } };

/** The fault is the machine's and not the job's, so any worker that has room may go on with it. */
export const DISK_FULL: Outcome = {
  kind: 'wait',
  wait: { on: 'backoff', detail: 'The disk of its worker was full', forMs: 1000 },
};

/** Ends an attempt from any depth: it is thrown, or is the reason of an aborted signal. */
export class AttemptEnded extends Error {
  readonly outcome: Outcome;

  constructor(outcome: Outcome) {
    super(`The attempt is over: ${outcome.kind}`);
    this.outcome = outcome;
  }
}

export function fail(reason: Reason, message: string): never {
  throw new AttemptEnded(failed(reason, message));
}
