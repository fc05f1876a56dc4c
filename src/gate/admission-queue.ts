import type { Waiting, WaitQueue } from '../jobs/outcome.ts';
import { rank } from '../jobs/rank.ts';
import { type Route, routeKey } from '../jobs/routes.ts';
import type { Wait } from '../jobs/states.ts';
import type { AdmissionRequest, AdmissionResult, Calls, MustWait } from '../store/gate/calls.ts';
import { type Caller, rankOf } from './caller.ts';

export type AdmissionDecision =
  | Exclude<AdmissionResult, MustWait>
  /** The wait is long, so the job should give up its slot and wait in the queue. */
  | { kind: 'snooze'; waiting: Waiting }
  /** The model keeps reporting overload, and the job has a fallback. */
  | { kind: 'overloaded' };

export interface PendingCall {
  caller: Caller;
  hasFallback: boolean;
  /** Called for each admission try, because estimates improve while the call waits. */
  admissionRequest: () => Omit<AdmissionRequest, 'job' | 'fence' | 'rank' | 'since' | 'waited'>;
}

interface Waiter extends PendingCall {
  rank: number;
  since: number;
  /** The `waiting_on` that was last written to its job's record. */
  reportedWait?: Wait;
  resolve: (decision: AdmissionDecision) => void;
  reject: (error: unknown) => void;
}

/**
 * How long a call waits in its slot before its job is snoozed. Too short, and jobs rebuild their workspaces needlessly.
 * Too long, and a slow provider holds slots that a fast one could use. Slots are contested when jobs for another model
 * are waiting for one.
 */
const MAX_WAIT_MS = { withUnsavedState: 300_000, uncontested: 10_000, contestedWithWorkspace: 5000, contested: 1000 };
/** Other workers' refunds, new limits and cancellations do not wake the queue, so it polls this often. */
const POLL_MS = 250;
const REPORT_WAIT_AFTER_MS = 1000;
const NEARLY_EMPTY_MS = 250;
export const STAYS_OVERLOADED_AFTER = 3;

const byOrder = (a: Waiter, b: Waiter): number => a.rank - b.rank || a.since - b.since;

const hasUnsavedState = (caller: Caller): boolean => Boolean(caller.hasUnsavedCalls || caller.isRetrying);

function maxWaitOf(caller: Caller, contested: boolean): number {
  if (hasUnsavedState(caller)) return MAX_WAIT_MS.withUnsavedState;
  if (!contested) return MAX_WAIT_MS.uncontested;
  return caller.holdsWorkspace() ? MAX_WAIT_MS.contestedWithWorkspace : MAX_WAIT_MS.contested;
}

const staysOverloaded = ({ cause, throttles = 0, ms }: MustWait): boolean =>
  cause === 'overloaded' && (throttles >= STAYS_OVERLOADED_AFTER || ms > MAX_WAIT_MS.uncontested);

/** One worker's calls to one model that wait for rate limits, in order. Only those at the front are sent to Redis. */
export class AdmissionQueue {
  readonly #calls: Calls;
  readonly #route: Route;
  readonly #worker: string;
  readonly #today: () => string;
  #waiters: Waiter[] = [];
  /** Jobs that have left this queue, but may still have a place in the Redis queue that all workers share. */
  #departedJobs: string[] = [];
  #draining = false;
  #endSleep: (() => void) | undefined;
  /** Why the first call must wait, if it must. */
  #blocker: MustWait | undefined;
  /** Calls at or beyond this rank and position have recently waited too long, even if the estimate said otherwise. */
  #congestion = { rank: Infinity, position: 0, until: 0 };

  constructor(calls: Calls, route: Route, worker: string, today: () => string) {
    this.#calls = calls;
    this.#route = route;
    this.#worker = worker;
    this.#today = today;
  }

  enqueue(call: PendingCall): Promise<AdmissionDecision> {
    return new Promise((resolve, reject) => {
      const waiter = { rank: rankOf(call.caller), since: Date.now(), resolve, reject, ...call };
      const position = this.#waiters.findLastIndex((other) => other.rank <= waiter.rank) + 1;
      this.#waiters.splice(position, 0, waiter);
      if (!this.#draining) void this.#drain();
      else if (position === 0 || this.#blocker?.contested) this.wake();
    });
  }

  /** Retries admission now, because capacity may have been freed. */
  wake(): void {
    this.#endSleep?.();
  }

  /** How a job should wait instead of joining the queue, or undefined if the queue is short enough. */
  snoozeIfTooLong(caller: Caller, contested: boolean): Waiting | undefined {
    const blocker = this.#blocker && { ...this.#blocker, contested };
    const rank = rankOf(caller);
    const position = this.#waiters.findLastIndex((other) => other.rank <= rank) + 1;
    if (!blocker || position === 0 || !this.#wouldWaitTooLong(caller, rank, position, blocker)) return undefined;
    return this.#waitingFor(blocker, this.#sharedWaitQueue(blocker, position));
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    // Calls that arrive in the same turn of the event loop are admitted by one script.
    await Promise.resolve();
    for (;;) {
      this.#removeStopped();
      if (this.#waiters.length === 0 && this.#departedJobs.length === 0) break;
      this.#blocker = await this.#admitFront();
      if (!this.#blocker) continue;
      const front = this.#waiters[0];
      this.#evictLongWaiters(this.#blocker);
      if (this.#waiters[0] === front) await this.#sleep(Math.min(this.#blocker.ms, POLL_MS));
    }
    this.#blocker = undefined;
    this.#draining = false;
  }

  #removeStopped(): void {
    this.#waiters = this.#waiters.filter(({ caller, reject }) => {
      if (!caller.stopSignal.aborted) return true;
      this.#departedJobs.push(caller.id);
      reject(caller.stopSignal.reason);
      return false;
    });
  }

  /** Asks Redis to admit the first calls, resolves those that it decides, and returns why the next must wait. */
  async #admitFront(): Promise<MustWait | undefined> {
    const front = this.#waiters.slice(0, this.#blocker ? 4 : 64);
    const decided = new Set<Waiter>();
    try {
      const results = await this.#calls.admit({
        provider: this.#route.provider,
        model: this.#route.model,
        worker: this.#worker,
        day: this.#today(),
        left: this.#departedJobs.splice(0),
        requests: front.map(({ caller, rank, since, admissionRequest }) => ({
          job: caller.id,
          fence: caller.fence,
          client_key: caller.clientKey,
          is_review: caller.isReviewer,
          must_finish: caller.isReviewer || caller.hasUnsavedCalls,
          has_fallback: caller.routes.length > 1 || undefined,
          rank,
          since,
          waited: Math.max(0, Date.now() - since),
          ...admissionRequest(),
        })),
      });
      for (const [i, waiter] of front.entries()) {
        const result = results[i];
        if (!result) break;
        if (result.kind === 'wait') {
          // A more urgent call may have joined meanwhile. It must be tried before the queue sleeps.
          return this.#waiters.find((other) => !decided.has(other)) === waiter ? result : undefined;
        }
        decided.add(waiter);
        waiter.resolve(result);
      }
    } catch (error) {
      for (const waiter of front) {
        decided.add(waiter);
        waiter.reject(error);
      }
    } finally {
      this.#waiters = this.#waiters.filter((waiter) => !decided.has(waiter));
    }
    return undefined;
  }

  /** Removes the calls that should fail over or snooze, and records what the others are waiting on. */
  #evictLongWaiters(blocker: MustWait): void {
    const now = Date.now();
    const staying: Waiter[] = [];
    for (const [i, waiter] of this.#waiters.entries()) {
      const { caller, rank, since } = waiter;
      const maxWaitMs = maxWaitOf(caller, blocker.contested);
      if (blocker.contested && !hasUnsavedState(caller) && now - since > maxWaitMs)
        this.#congestion = { rank, position: Math.min(staying.length, 1), until: now + maxWaitMs };

      if (waiter.hasFallback && staysOverloaded(blocker)) {
        this.#departedJobs.push(caller.id);
        waiter.resolve({ kind: 'overloaded' });
      } else if (this.#wouldWaitTooLong(caller, rank, staying.length, blocker)) {
        // The first call of the whole fleet keeps its place while snoozed, or smaller calls could starve a large one.
        const keepsPlace = i === 0 && blocker.first;
        if (!keepsPlace) this.#departedJobs.push(caller.id);
        const waitQueue = keepsPlace
          ? { name: `:${caller.id}`, as_of: blocker.as_of, ms: blocker.ms }
          : this.#sharedWaitQueue(blocker, staying.length);
        waiter.resolve({ kind: 'snooze', waiting: this.#waitingFor(blocker, waitQueue) });
      } else {
        staying.push(waiter);
        if (now - since > REPORT_WAIT_AFTER_MS) this.#reportWait(waiter, waitOf(blocker));
      }
    }
    this.#waiters = staying;
    if (!blocker.backlog && blocker.step > 0 && staying.length * blocker.step < NEARLY_EMPTY_MS) this.#promoteNewJobs();
  }

  #wouldWaitTooLong(caller: Caller, rank: number, position: number, blocker: MustWait): boolean {
    const congestion = this.#congestion;
    const isCongested =
      blocker.contested && position >= congestion.position && rank >= congestion.rank && Date.now() < congestion.until;
    return (
      (isCongested && !hasUnsavedState(caller)) ||
      blocker.ms + position * blocker.step > maxWaitOf(caller, blocker.contested)
    );
  }

  /**
   * Ranks new jobs with started ones, once the queue is nearly empty. A job's calls are sequential, so if the last few
   * jobs started one by one, the quota would sit idle while they finished.
   */
  #promoteNewJobs(): void {
    for (const waiter of this.#waiters) waiter.rank = Math.min(waiter.rank, rank(waiter.caller.priority, true));
    this.#waiters.sort(byOrder);
  }

  /** Snoozed jobs wake when half of the remaining calls have been admitted, so that the queue never runs empty. */
  #sharedWaitQueue({ as_of, ms, step }: MustWait, staying: number): WaitQueue {
    return { name: routeKey(this.#route), as_of, ms: Math.ceil(Math.max(100, ms + (staying * step) / 2)) };
  }

  #waitingFor(blocker: MustWait, waitQueue: WaitQueue): Waiting {
    const state = blocker.cause === 'overloaded' ? 'is overloaded' : 'is at its limit';
    return { on: waitOf(blocker), detail: `${routeKey(this.#route)} ${state}`, waitQueues: [waitQueue] };
  }

  #reportWait(waiter: Waiter, on: Wait): void {
    if (waiter.reportedWait === on) return;
    waiter.reportedWait = on;
    // This only updates a status label. If Redis is failing, the next admission reports it.
    this.#calls.recordWait(waiter.caller, on).catch(() => {});
  }

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#endSleep = undefined;
        resolve();
      };
      const timer = setTimeout(wake, ms);
      this.#endSleep = wake;
    });
  }
}

const waitOf = ({ cause }: MustWait): Wait => (cause === 'overloaded' ? 'provider' : 'rate_limit');
