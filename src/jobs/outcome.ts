import type { JobResult } from './job.ts';
import type { Reason, Wait } from './states.ts';
import { truncate } from './text.ts';

/** Holds the jobs that wait for one thing. It starts to release them `ms` after `as_of`, on Redis's clock. */
export interface WaitQueue {
  name: string;
  /** Default: now. */
  as_of?: number;
  ms: number;
}

/** A job waits for `forMs`, or until one of its wait queues releases it. With neither, it waits only for a slot. */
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
  /** `isFailureOfWork` is set where the reason alone does not tell, as when a check fails without judging the work. */
  | { kind: 'failed'; reason: Reason; message: string; isFailureOfWork?: boolean }
  /** The worker died or stopped responding. Another process reports this outcome. */
  | { kind: 'crashed' }
  /** The job was cancelled or taken over, so this attempt may not change it. */
  | { kind: 'revoked' };

export const failed = (reason: Reason, message: string): Outcome => ({ kind: 'failed', reason, message });

/** Requeues the job unchanged, for any worker to resume. */
export const REQUEUE: Outcome = { kind: 'wait', wait: { on: 'slot' } };

/** A full disk is the machine's failure, not the job's, so the job is requeued for any worker that has space. */
export const DISK_FULL: Outcome = {
  kind: 'wait',
  wait: { on: 'backoff', detail: 'The disk of its worker was full', forMs: 1000 },
};

/** How long after its last failure a repository is tried again. */
export const REPOSITORY_RETRY_MS = 3000;

/** The jobs that wait for one repository share a wait queue, so only a few of them test it, however many there are. */
export const repositoryWait = (repo: string, cause: string): Outcome => ({
  kind: 'wait',
  wait: {
    on: 'repository',
    detail: truncate(cause, 1000),
    waitQueues: [{ name: `:repository:${repo}`, ms: REPOSITORY_RETRY_MS }],
  },
});

/** Ends an attempt from anywhere in the call stack. It is thrown, or is the reason of an aborted signal. */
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
