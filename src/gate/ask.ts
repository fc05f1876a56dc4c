import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { backoffMs } from '../jobs/backoff.ts';
import { AttemptOver, fail, type Waiting } from '../jobs/outcome.ts';
import { NO_TOKENS } from '../jobs/usage.ts';
import type { CallResult, Failure } from '../providers/types.ts';
import type { Calls } from '../store/calls.ts';
import type { Answer, Caller } from './caller.ts';
import { describeFailure } from './channel.ts';
import type { Calendar } from './day.ts';
import type { Errand } from './errand.ts';
import { type Lane, LEAST_USEFUL_OUTPUT, type Passage } from './lane.ts';
import { STAYS_OVERLOADED_AFTER } from './line.ts';
import { REACTIONS } from './reactions.ts';
import { orUntilResumed, type Parked, turnAway, waitingForAny } from './turn-away.ts';

/** Four more tries, from half a second apart and doubling: about 8 s in all. */
const RETRIES = 4;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 10_000;
/** A call that is refused again and again holds back, so that it cannot keep everyone else paused. */
const REFUSED = { stepMs: 250, longestMs: 5000, stepAsideAfter: 12, awayMs: 30_000 };
/** Holds end with the calls that made them, so the wait is short unless those calls are long. */
const HELD = { pollMs: 50, showAfterMs: 1000, stepAsideAfterMs: 120_000, awayMs: 10_000 };

export interface AskContext {
  calls: Calls;
  calendar: Calendar;
  log: Logger;
}

const stepAside = (wait: Waiting): AttemptOver => new AttemptOver({ kind: 'wait', wait });

/** One question, through however many waits, tries and fallbacks it takes. This is the only layer that retries. */
export class Asking {
  readonly #context: AskContext;
  readonly #caller: Caller;
  /** Where it may go, best first. */
  #lanes: Lane[];
  #errand: Errand;
  #retries = 0;
  #refusals = 0;
  /** The lanes that it has left because they were overloaded. It does not leave one twice. */
  readonly #fled = new Set<Lane>();

  constructor(context: AskContext, caller: Caller, lanes: Lane[], errand: Errand) {
    this.#context = context;
    this.#caller = caller;
    this.#lanes = lanes;
    this.#errand = errand;
  }

  async answer(): Promise<Answer> {
    for (;;) {
      const { lane, result } = await this.#send();
      if (result.ok)
        return { kind: 'reply', reply: result.reply, route: lane.route, tokens: result.metering?.tokens ?? NO_TOKENS };
      this.#caller.dropped.throwIfAborted();
      const unfit = await this.#react(lane, result.failure);
      if (unfit) return unfit;
    }
  }

  /** Makes one try, on the first lane that is open. */
  async #send(): Promise<{ lane: Lane; result: CallResult }> {
    const parked: Parked[] = [];
    for (const lane of this.#lanes) {
      const passage = await this.#pass(lane);
      if (passage.kind === 'sent') return { lane, result: passage.result };
      if (passage.kind === 'overloaded') {
        this.#flee(lane);
        return this.#send();
      }
      if (passage.kind === 'step_aside') throw stepAside(orUntilResumed(passage.waiting, parked));
      if (passage.kind !== 'parked')
        throw new AttemptOver(turnAway(passage, this.#caller, lane.route, this.#context.calendar));
      parked.push({ ...passage, provider: lane.route.provider });
    }
    throw stepAside(waitingForAny(parked));
  }

  /** Tries a lane, for as long as only other calls' holds on a budget are in the way. */
  async #pass(lane: Lane): Promise<Exclude<Passage, { kind: 'held' }>> {
    const caller = this.#caller;
    for (let heldSince: number | undefined, isShown = false; ; ) {
      const passage = await lane.try(caller, this.#errand, this.#canFlee(lane));
      if (passage.kind !== 'held') return passage;

      heldSince ??= Date.now();
      const heldMs = Date.now() - heldSince;
      if (heldMs > HELD.stepAsideAfterMs)
        throw stepAside({ on: 'budget', detail: 'Other calls hold the rest of the budget', forMs: HELD.awayMs });
      if (heldMs > HELD.showAfterMs && !isShown) {
        isShown = true;
        await this.#context.calls.noteWait(caller, 'budget');
      }
      await this.#pause(HELD.pollMs + Math.min(heldMs / 10, 500) * Math.random());
    }
  }

  /** Returns an answer if there is no point in trying again. */
  async #react(lane: Lane, failure: Failure): Promise<Answer | undefined> {
    const reaction = REACTIONS[failure.class];
    const message = describeFailure(lane.channel.provider, failure);
    const level = reaction.do === 'slow_down' ? 'debug' : 'warn';
    this.#context.log[level]({ job_id: this.#caller.id, ...lane.route, class: failure.class }, message);

    // What is wrong with another program's request is for that program to mend, as is a reply that it has half read.
    const { relay } = this.#errand;
    if (relay && (relay.hasBegun() || !['park', 'slow_down', 'retry'].includes(reaction.do))) {
      const reason = 'reason' in reaction ? reaction.reason : relay.hasBegun() ? 'provider_error' : 'invalid_request';
      return { kind: 'unfit', reason, message };
    }

    switch (reaction.do) {
      case 'park':
        // The provider is parked now, so the next try moves on to a fallback or gives back the slot.
        return undefined;

      case 'slow_down': {
        const isOverloaded = reaction.cause === 'overloaded';
        this.#refusals += 1;
        if (isOverloaded && this.#refusals >= STAYS_OVERLOADED_AFTER && this.#canFlee(lane)) return this.#flee(lane);
        if (this.#refusals >= REFUSED.stepAsideAfter) {
          throw stepAside({ on: isOverloaded ? 'provider' : 'rate_limit', detail: message, forMs: REFUSED.awayMs });
        }
        return this.#pause(Math.min((this.#refusals - 1) * REFUSED.stepMs, REFUSED.longestMs));
      }

      case 'retry': {
        this.#retries += 1;
        const delayMs = Math.max(failure.retryAfterMs ?? 0, backoffMs(FIRST_RETRY_MS, this.#retries, Math.random()));
        if (this.#retries > RETRIES || delayMs > LONGEST_RETRY_MS) fail('provider_error', message);
        return this.#pause(delayMs);
      }

      case 'shrink': {
        const cap = this.#errand.maxOutputTokens;
        if (cap <= LEAST_USEFUL_OUTPUT) return { kind: 'unfit', reason: 'invalid_request', message };
        this.#errand = { ...this.#errand, maxOutputTokens: Math.max(LEAST_USEFUL_OUTPUT, Math.floor(cap / 2)) };
        return undefined;
      }

      case 'start_afresh':
        return { kind: 'unfit', reason: reaction.reason, message };

      case 'fail':
        return fail(reaction.reason, message);
    }
  }

  #canFlee(lane: Lane): boolean {
    return !this.#fled.has(lane) && this.#lanes.some((other) => other !== lane && !this.#fled.has(other));
  }

  #flee(lane: Lane): undefined {
    this.#fled.add(lane);
    this.#lanes = [...this.#lanes.filter((other) => other !== lane), lane];
    this.#refusals = 0;
  }

  async #pause(ms: number): Promise<undefined> {
    const { stopping } = this.#caller;
    if (ms > 0) await sleep(ms, undefined, { signal: stopping }).catch(() => stopping.throwIfAborted());
  }
}
