import type { Waiting, WaitQueue } from '../jobs/outcome.ts';
import { type Route, routeKey } from '../jobs/routes.ts';
import type { Wait } from '../jobs/states.ts';
import type { AdmissionRequest, AdmissionResult, Calls, MustWait } from '../store/gate/calls.ts';
import { type Caller, rankOf } from './caller.ts';

export type Decision =
  | Exclude<AdmissionResult, MustWait>
  /** The wait is long, so the job should give back its slot. */
  | { kind: 'step_aside'; waiting: Waiting }
  /** The model keeps saying that it is overloaded, and the job has somewhere else to go. */
  | { kind: 'overloaded' };

export interface PendingCall {
  caller: Caller;
  hasFallback: boolean;
  /** Asked each time that the call is put forward, because estimates improve while it waits. */
  apply: () => Omit<AdmissionRequest, 'job' | 'fence' | 'rank' | 'since' | 'waited'>;
}

interface Waiter extends PendingCall {
  rank: number;
  since: number;
  /** What its job's record says that it waits on. */
  shown?: Wait;
  resolve: (decision: Decision) => void;
  reject: (error: unknown) => void;
}

/**
 * How long a call waits in its slot. Too short, and jobs rebuild their workspaces for nothing. Too long, and a slow
 * provider holds the slots that a fast one could use.
 */
const PATIENCE_MS = { withUnsavedCalls: 300_000, alone: 10_000, contestedWithWorkspace: 5000, contested: 1000 };
/** Other workers' refunds, new limits and cancellations do not wake the line, so it looks this often. */
const LONGEST_NAP_MS = 250;
const SHOW_WAIT_AFTER_MS = 1000;
const LAST_STRETCH_MS = 250;
export const STAYS_OVERLOADED_AFTER = 3;

const byOrder = (a: Waiter, b: Waiter): number => a.rank - b.rank || a.since - b.since;

function patienceOf(caller: Caller, contested: boolean): number {
  if (caller.hasUnsavedCalls) return PATIENCE_MS.withUnsavedCalls;
  if (!contested) return PATIENCE_MS.alone;
  return caller.holdsWorkspace() ? PATIENCE_MS.contestedWithWorkspace : PATIENCE_MS.contested;
}

const staysOverloaded = ({ cause, refusals = 0, ms }: MustWait): boolean =>
  cause === 'overloaded' && (refusals >= STAYS_OVERLOADED_AFTER || ms > PATIENCE_MS.alone);

/** One worker's calls to one model, in the order that they will go. Only its front talks to Redis. */
export class AdmissionQueue {
  readonly #calls: Calls;
  readonly #route: Route;
  readonly #worker: string;
  readonly #today: () => string;
  #waiters: Waiter[] = [];
  /** Jobs that may still have a place in the line that all workers share. */
  #left: string[] = [];
  #serving = false;
  #wake: (() => void) | undefined;
  /** Why the front is waiting, if it is. */
  #holdUp: MustWait | undefined;
  /** Calls of this rank and position, and beyond, have lately waited too long, whatever the arithmetic said. */
  #jam = { rank: Infinity, position: 0, until: 0 };

  constructor(calls: Calls, route: Route, worker: string, today: () => string) {
    this.#calls = calls;
    this.#route = route;
    this.#worker = worker;
    this.#today = today;
  }

  join(applicant: PendingCall): Promise<Decision> {
    return new Promise((resolve, reject) => {
      const waiter = { rank: rankOf(applicant.caller), since: Date.now(), resolve, reject, ...applicant };
      const position = this.#waiters.findLastIndex((other) => other.rank <= waiter.rank) + 1;
      this.#waiters.splice(position, 0, waiter);
      if (!this.#serving) void this.#serve();
      else if (position === 0 || this.#holdUp?.contested) this.nudge();
    });
  }

  /** Says that there may be room now. */
  nudge(): void {
    this.#wake?.();
  }

  /** The wait that a job should go to instead of joining, if the line is too long for it. */
  tooLongFor(caller: Caller, contested: boolean): Waiting | undefined {
    const holdUp = this.#holdUp && { ...this.#holdUp, contested };
    const rank = rankOf(caller);
    const position = this.#waiters.findLastIndex((other) => other.rank <= rank) + 1;
    if (!holdUp || position === 0 || !this.#isHopeless(caller, rank, position, holdUp)) return undefined;
    return this.#waitingFor(holdUp, this.#commonRoom(holdUp, position));
  }

  async #serve(): Promise<void> {
    this.#serving = true;
    // Calls that arrive in the same turn of the event loop share a script.
    await Promise.resolve();
    while (this.#dropStopped() > 0 || this.#left.length > 0) {
      this.#holdUp = await this.#putForward();
      if (!this.#holdUp) continue;
      const front = this.#waiters[0];
      this.#review(this.#holdUp);
      if (this.#waiters[0] === front) await this.#nap(Math.min(this.#holdUp.ms, LONGEST_NAP_MS));
    }
    this.#holdUp = undefined;
    this.#serving = false;
  }

  #dropStopped(): number {
    this.#waiters = this.#waiters.filter(({ caller, reject }) => {
      if (!caller.stopping.aborted) return true;
      this.#left.push(caller.id);
      reject(caller.stopping.reason);
      return false;
    });
    return this.#waiters.length;
  }

  /** Settles all that it can of the first calls, and returns why the next must wait. */
  async #putForward(): Promise<MustWait | undefined> {
    const front = this.#waiters.slice(0, this.#holdUp ? 4 : 64);
    const decided = new Set<Waiter>();
    try {
      const verdicts = await this.#calls.admit({
        provider: this.#route.provider,
        model: this.#route.model,
        worker: this.#worker,
        day: this.#today(),
        left: this.#left.splice(0),
        waiters: front.map(({ caller: { id: job, fence }, rank, since, apply }) => ({
          job,
          fence,
          rank,
          since,
          waited: Math.max(0, Date.now() - since),
          ...apply(),
        })),
      });
      for (const [i, waiter] of front.entries()) {
        const verdict = verdicts[i];
        if (!verdict) break;
        if (verdict.kind === 'wait') {
          // A more urgent call may have joined meanwhile, and has yet to be put forward.
          return this.#waiters.find((other) => !decided.has(other)) === waiter ? verdict : undefined;
        }
        decided.add(waiter);
        waiter.resolve(verdict);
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

  /** Sends away the calls that should not go on waiting here, and has the rest say what they wait on. */
  #review(holdUp: MustWait): void {
    const now = Date.now();
    const staying: Waiter[] = [];
    for (const [i, waiter] of this.#waiters.entries()) {
      const { caller, rank, since } = waiter;
      const patience = patienceOf(caller, holdUp.contested);
      if (holdUp.contested && !caller.hasUnsavedCalls && now - since > patience)
        this.#jam = { rank, position: Math.min(staying.length, 1), until: now + patience };

      if (waiter.hasFallback && staysOverloaded(holdUp)) {
        this.#left.push(caller.id);
        waiter.resolve({ kind: 'overloaded' });
      } else if (this.#isHopeless(caller, rank, staying.length, holdUp)) {
        // The very first keeps its place while it is away, or smaller calls could keep a large one out for ever.
        const keepsPlace = i === 0 && holdUp.first;
        if (!keepsPlace) this.#left.push(caller.id);
        const room = keepsPlace
          ? { name: `:${caller.id}`, as_of: holdUp.as_of, ms: holdUp.ms }
          : this.#commonRoom(holdUp, staying.length);
        waiter.resolve({ kind: 'step_aside', waiting: this.#waitingFor(holdUp, room) });
      } else {
        staying.push(waiter);
        if (now - since > SHOW_WAIT_AFTER_MS) this.#show(waiter, waitOf(holdUp));
      }
    }
    this.#waiters = staying;
    if (!holdUp.backlog && holdUp.step > 0 && staying.length * holdUp.step < LAST_STRETCH_MS) this.#startTheRest();
  }

  #isHopeless(caller: Caller, rank: number, position: number, holdUp: MustWait): boolean {
    const jam = this.#jam;
    const isJammed = holdUp.contested && position >= jam.position && rank >= jam.rank && Date.now() < jam.until;
    return (
      (isJammed && !caller.hasUnsavedCalls) || holdUp.ms + position * holdUp.step > patienceOf(caller, holdUp.contested)
    );
  }

  /**
   * A job's calls follow one another, so if the last few jobs start one by one, the quota idles while they finish.
   * Once all that is left could be served in a moment, new jobs rank with started ones.
   */
  #startTheRest(): void {
    for (const waiter of this.#waiters) waiter.rank = -2 * waiter.caller.priority;
    this.#waiters.sort(byOrder);
  }

  /** It opens when half of the calls that stay have gone, so that the line never runs dry. */
  #commonRoom({ as_of, ms, step }: MustWait, staying: number): WaitQueue {
    return { name: routeKey(this.#route), as_of, ms: Math.ceil(Math.max(100, ms + (staying * step) / 2)) };
  }

  #waitingFor(holdUp: MustWait, room: WaitQueue): Waiting {
    const state = holdUp.cause === 'overloaded' ? 'is overloaded' : 'is at its limit';
    return { on: waitOf(holdUp), detail: `${routeKey(this.#route)} ${state}`, waitQueues: [room] };
  }

  #show(waiter: Waiter, on: Wait): void {
    if (waiter.shown === on) return;
    waiter.shown = on;
    // It is only a label, and the next admission would meet the same trouble.
    this.#calls.noteWait(waiter.caller, on).catch(() => {});
  }

  #nap(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#wake = undefined;
        resolve();
      };
      const timer = setTimeout(wake, ms);
      this.#wake = wake;
    });
  }
}

const waitOf = ({ cause }: MustWait): Wait => (cause === 'overloaded' ? 'provider' : 'rate_limit');
