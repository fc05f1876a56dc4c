import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { backoffMs } from '../jobs/backoff.ts';
import { AttemptEnded, fail, type Waiting } from '../jobs/outcome.ts';
import { USUAL_OUTPUT_TOKENS } from '../jobs/output-cap.ts';
import { routeKey } from '../jobs/routes.ts';
import { NO_TOKENS, promptTokens, type Tokens } from '../jobs/usage.ts';
import type { CallResult, Failure, Reply } from '../providers/types.ts';
import type { Calls } from '../store/gate/calls.ts';
import { STAYS_OVERLOADED_AFTER } from './admission-queue.ts';
import type { Calendar } from './calendar.ts';
import type { Caller, CompletionResult } from './caller.ts';
import { orUntilResumed, outcomeForDenial, type Parked, waitingForAny } from './denial.ts';
import { LEAST_USEFUL_OUTPUT, type MeteredModelClient, type SendResult } from './metered-model-client.ts';
import { type ForbiddenCause, probeAccess } from './probe.ts';
import { promptCutMessage } from './prompt-cut.ts';
import { describeFailure } from './provider-connection.ts';
import { type GateRequest, mayFitWithoutHeadroom } from './request.ts';
import { REACTIONS } from './retry-policy.ts';

/** Four more tries, from half a second apart and doubling: about 8 s in all. */
const RETRIES = 4;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 10_000;
const LONGEST_WAIT_WITH_UNSAVED_CALLS_MS = 300_000;
/** A longer `retry-after` is checked by trying again. */
const LONGEST_BACK_OFF_MS = 15 * 60_000;
/** A call that is refused again and again holds back, so that it cannot keep everyone else paused. */
const REFUSED = { stepMs: 250, longestMs: 5000, stepAsideAfter: 12, awayMs: 30_000 };
/** Holds end with the calls that made them, so the wait is short unless those calls are long. */
const HELD = { pollMs: 50, showAfterMs: 1000, stepAsideAfterMs: 120_000, awayMs: 10_000 };

export interface RetryingCallContext {
  calls: Calls;
  calendar: Calendar;
  log: Logger;
  /** Another model of a lane's provider that the key should have access to. */
  otherModel(lane: MeteredModelClient): MeteredModelClient | undefined;
}

const snooze = (wait: Waiting): AttemptEnded => new AttemptEnded({ kind: 'wait', wait });

/** One question, through however many waits, tries and fallbacks it takes. This is the only layer that retries. */
export class RetryingCall {
  readonly #context: RetryingCallContext;
  readonly #caller: Caller;
  /** Where it may go, best first. */
  #lanes: MeteredModelClient[];
  #errand: GateRequest;
  #retries = 0;
  #refusals = 0;
  /** The lane whose model has refused the output cap as too high. */
  #overCeiling: MeteredModelClient | undefined;
  /** For each lane that has forbidden it while a probe got through, why the job fails if that happens again. */
  readonly #forbidden = new Map<MeteredModelClient, ForbiddenCause>();
  /** The quirks that it has been sent again for, by lane. */
  readonly #quirks = new Set<string>();
  /** The lanes that it has left because they were overloaded. It does not leave one twice. */
  readonly #fled = new Set<MeteredModelClient>();

  constructor(context: RetryingCallContext, caller: Caller, lanes: MeteredModelClient[], errand: GateRequest) {
    this.#context = context;
    this.#caller = caller;
    this.#lanes = lanes;
    this.#errand = errand;
  }

  async answer(): Promise<CompletionResult> {
    for (;;) {
      const { lane, result } = await this.#send();
      if (result.ok) return this.#accept(lane, result.reply, result.metering?.tokens ?? NO_TOKENS);
      this.#caller.dropped.throwIfAborted();
      const unfit = await this.#react(lane, result.failure);
      if (unfit) return unfit;
    }
  }

  #accept(lane: MeteredModelClient, reply: Reply, tokens: Tokens): CompletionResult {
    const { route, channel } = lane;
    // Only a cap that was served is remembered, so one job's odd error cannot lower it for the others.
    if (lane === this.#overCeiling) lane.outputCeiling = Math.min(lane.outputCeiling, this.#errand.maxOutputTokens);
    const counted = promptTokens(tokens);
    if (!lane.mayBeSelfHosted || !this.#errand.wasCut?.(channel.provider.api, route, counted))
      return { kind: 'reply', reply, route, tokens };

    const message = promptCutMessage(route.provider, counted);
    this.#context.log.warn({ job_id: this.#caller.id, ...route }, message);
    return { kind: 'rejected', reason: 'context_overflow', message };
  }

  /** Makes one try, on the first lane that is open. */
  async #send(): Promise<{ lane: MeteredModelClient; result: CallResult }> {
    const parked: Parked[] = [];
    for (const lane of this.#lanes) {
      const passage = await this.#pass(lane, this.#errand, this.#canFlee(lane));
      if (passage.kind === 'sent') return { lane, result: passage.result };
      if (passage.kind === 'overloaded') {
        this.#flee(lane);
        return this.#send();
      }
      if (passage.kind === 'step_aside') throw snooze(orUntilResumed(passage.waiting, parked));
      if (passage.kind !== 'parked')
        throw new AttemptEnded(outcomeForDenial(passage, this.#caller, lane.route, this.#context.calendar));
      parked.push({ ...passage, provider: lane.route.provider });
    }
    throw snooze(waitingForAny(parked));
  }

  /** Tries a lane, for as long as only other calls' holds on a budget are in the way. */
  async #pass(
    lane: MeteredModelClient,
    errand: GateRequest,
    canFlee: boolean,
  ): Promise<Exclude<SendResult, { kind: 'held' }>> {
    const caller = this.#caller;
    for (let heldSince: number | undefined, isShown = false; ; ) {
      const passage = await lane.try(caller, errand, canFlee);
      if (passage.kind !== 'held') return passage;

      heldSince ??= Date.now();
      const heldMs = Date.now() - heldSince;
      if (heldMs > HELD.stepAsideAfterMs)
        throw snooze({ on: 'budget', detail: 'Other calls hold the rest of the budget', forMs: HELD.awayMs });
      if (heldMs > HELD.showAfterMs && !isShown) {
        isShown = true;
        await this.#context.calls.noteWait(caller, 'budget');
      }
      await this.#pause(HELD.pollMs + Math.min(heldMs / 10, 500) * Math.random());
    }
  }

  /** Returns an answer if there is no point in trying again. */
  async #react(lane: MeteredModelClient, failure: Failure): Promise<CompletionResult | undefined> {
    const reaction = REACTIONS[failure.class];
    const message = describeFailure(lane.channel.provider, failure);
    const level = reaction.do === 'slow_down' || reaction.do === 'back_off' ? 'debug' : 'warn';
    this.#context.log[level]({ job_id: this.#caller.id, ...lane.route, class: failure.class }, message);

    // What is wrong with another program's request is for that program to mend, as is a reply that it has half read.
    const { relay } = this.#errand;
    if (!relay?.hasBegun() && (this.#learnsQuirk(lane, failure) || this.#dropsHeadroom(lane, failure)))
      return undefined;
    if (relay && (relay.hasBegun() || 'reason' in reaction || failure.class === 'never_fits')) {
      const reason = 'reason' in reaction ? reaction.reason : relay.hasBegun() ? 'provider_error' : 'invalid_request';
      return { kind: 'rejected', reason, message };
    }

    switch (reaction.do) {
      case 'park':
        // The provider is parked now, so the next try moves on to a fallback or gives back the slot.
        return undefined;

      case 'probe': {
        const known = this.#forbidden.get(lane);
        if (!known) return this.#probe(lane);
        const explained = `${message} (${known.advice})`;
        return relay ? { kind: 'rejected', reason: known.reason, message: explained } : fail(known.reason, explained);
      }

      case 'back_off': {
        this.#refusals += 1;
        if (this.#refusals >= STAYS_OVERLOADED_AFTER && this.#canFlee(lane)) return this.#flee(lane);
        const delayMs = Math.max(failure.retryAfterMs ?? 0, backoffMs(FIRST_RETRY_MS, this.#refusals, Math.random()));
        const longestMs = this.#caller.hasUnsavedCalls ? LONGEST_WAIT_WITH_UNSAVED_CALLS_MS : LONGEST_RETRY_MS;
        if (delayMs <= longestMs) return this.#pause(delayMs);
        const forMs = Math.min(Math.max(delayMs, REFUSED.awayMs), LONGEST_BACK_OFF_MS);
        throw snooze({ on: 'provider', detail: message, forMs });
      }

      case 'slow_down': {
        const isOverloaded = reaction.cause === 'overloaded';
        this.#refusals += 1;
        if (isOverloaded && this.#refusals >= STAYS_OVERLOADED_AFTER && this.#canFlee(lane)) return this.#flee(lane);
        if (this.#refusals >= REFUSED.stepAsideAfter) {
          throw snooze({ on: isOverloaded ? 'provider' : 'rate_limit', detail: message, forMs: REFUSED.awayMs });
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
        if (cap <= LEAST_USEFUL_OUTPUT) return { kind: 'rejected', reason: 'invalid_request', message };
        if (failure.class === 'output_cap') this.#overCeiling = lane;
        this.#errand = { ...this.#errand, maxOutputTokens: Math.max(LEAST_USEFUL_OUTPUT, Math.floor(cap / 2)) };
        return undefined;
      }

      case 'start_afresh':
        return { kind: 'rejected', reason: reaction.reason, message };

      case 'fail':
        return fail(reaction.reason, message);
    }
  }

  /** Whether the failure names a quirk of the server's that this call has not yet been sent with. */
  #learnsQuirk({ route, channel }: MeteredModelClient, failure: Failure): boolean {
    const before = this.#quirks.size;
    for (const name of channel.client.learnQuirks(route.model, failure)) this.#quirks.add(`${routeKey(route)} ${name}`);
    return this.#quirks.size > before;
  }

  /** Lowers a default output cap to the usual one, if that may cure the failure. */
  #dropsHeadroom(lane: MeteredModelClient, failure: Failure): boolean {
    if (!mayFitWithoutHeadroom(this.#errand, failure)) return false;
    if (failure.class === 'invalid') this.#overCeiling = lane;
    this.#errand = { ...this.#errand, maxOutputTokens: USUAL_OUTPUT_TOKENS };
    return true;
  }

  /** Unless this ends the attempt, the call is tried again: the 403 may have passed, or the provider be parked by now. */
  async #probe(lane: MeteredModelClient): Promise<CompletionResult | undefined> {
    const { cause, failure } = await probeAccess(lane, this.#context.otherModel(lane), async (probed, probe) => {
      const passage = await this.#pass(probed, probe, false);
      this.#caller.dropped.throwIfAborted();
      if (passage.kind === 'sent') return passage.result;
      if (passage.kind === 'parked' || passage.kind === 'overloaded') return undefined;
      if (passage.kind === 'step_aside') throw snooze(passage.waiting);
      throw new AttemptEnded(outcomeForDenial(passage, this.#caller, probed.route, this.#context.calendar));
    });
    if (cause) this.#forbidden.set(lane, cause);
    return failure && this.#react(lane, failure);
  }

  #canFlee(lane: MeteredModelClient): boolean {
    return !this.#fled.has(lane) && this.#lanes.some((other) => other !== lane && !this.#fled.has(other));
  }

  #flee(lane: MeteredModelClient): undefined {
    this.#fled.add(lane);
    this.#lanes = [...this.#lanes.filter((other) => other !== lane), lane];
    this.#refusals = 0;
  }

  async #pause(ms: number): Promise<undefined> {
    const { stopping } = this.#caller;
    if (ms > 0) await sleep(ms, undefined, { signal: stopping }).catch(() => stopping.throwIfAborted());
  }
}
