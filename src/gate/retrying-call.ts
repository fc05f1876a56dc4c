import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { backoffMs } from '../jobs/backoff.ts';
import { AttemptEnded, fail, type Waiting } from '../jobs/outcome.ts';
import { USUAL_OUTPUT_TOKENS } from '../jobs/output-cap.ts';
import { routeKey } from '../jobs/routes.ts';
import type { Wait } from '../jobs/states.ts';
import { NO_TOKENS, promptTokens, type Tokens } from '../jobs/usage.ts';
import type { CallResult, Failure, Reply } from '../providers/types.ts';
import type { Calls, WaitInSlot } from '../store/gate/calls.ts';
import { STAYS_OVERLOADED_AFTER } from './admission-queue.ts';
import type { Calendar } from './calendar.ts';
import type { Caller, CompletionResult } from './caller.ts';
import { orUntilResumed, outcomeForDenial, type Parked, waitingForAny } from './denial.ts';
import { type MeteredModelClient, MIN_OUTPUT_TOKENS, type SendResult, type Sent } from './metered-model-client.ts';
import { type ForbiddenCause, probeAccess, probeRequest } from './probe.ts';
import { probeIntervalMs, trustedWaitMs } from './probe-schedule.ts';
import { promptCutMessage } from './prompt-cut.ts';
import { describeFailure } from './provider-connection.ts';
import { type GateRequest, mayFitWithoutHeadroom } from './request.ts';
import { isBackpressure, RETRY_POLICY } from './retry-policy.ts';

/** Transient failures get four retries. The delay starts at half a second and doubles: about 8 s in all. */
const MAX_RETRIES = 4;
const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 10_000;
const MAX_WAIT_WITH_UNSAVED_CALLS_MS = 300_000;
const MAX_BACK_OFF_MS = 15 * 60_000;
/** A call that is throttled repeatedly backs off by itself, so that it cannot keep all other calls paused. */
const THROTTLED = { stepMs: 250, maxMs: 5000, snoozeAfter: 12, snoozeMs: 30_000 };
/** Waiting for other calls' budget holds. A hold ends with its call, so the wait is usually short. */
const BUDGET_HELD = { pollMs: 50, reportAfterMs: 1000, snoozeAfterMs: 120_000, snoozeMs: 10_000 };
/** Waiting for another call to cache a shared prefix. The longest wait outlasts three warmers that get no response. */
const WARM_UP = { pollMs: 25, maxMs: 15_000 };

export interface RetryingCallContext {
  calls: Calls;
  calendar: Calendar;
  log: Logger;
  /** Another model of the same provider that the key should have access to, for probing a 403. */
  otherModel(client: MeteredModelClient): MeteredModelClient | undefined;
}

const snooze = (wait: Waiting): AttemptEnded => new AttemptEnded({ kind: 'wait', wait });

/** A client's call does not park its provider, so it ends here with the wait that parking would have given it. */
function snoozeClient({ connection: { provider } }: MeteredModelClient, on: Wait, failure: Failure): AttemptEnded {
  const statedMs = failure.resetAt ? failure.resetAt - Date.now() : failure.retryAfterMs;
  return snooze({ on, detail: describeFailure(provider, failure), forMs: statedMs ?? probeIntervalMs(provider) });
}

/**
 * Runs one model call, with its rate-limit waits, retries and fallback models. No other code resends a model call.
 * retry-policy.ts says what it does about each class of failure.
 */
export class RetryingCall {
  readonly #context: RetryingCallContext;
  #caller: Caller;
  /** The job's model and its fallbacks, in order of preference. */
  #clients: MeteredModelClient[];
  #request: GateRequest;
  #retries = 0;
  #throttles = 0;
  /** Whether a probe has shown that the server is up, so that this call's failures are its own. */
  #isServerUp = false;
  /** The model that rejected the output cap as too high. */
  #capRejectedBy: MeteredModelClient | undefined;
  /** The models whose 403 was not account-wide, each with the probe's finding. The next 403 from one fails the job. */
  readonly #forbidden = new Map<MeteredModelClient, ForbiddenCause>();
  /** The quirks that this call has been retried for, each with its route. */
  readonly #retriedQuirks = new Set<string>();
  /** The models that this call has left because they were overloaded. It never leaves the same one twice. */
  readonly #failedOver = new Set<MeteredModelClient>();

  constructor(context: RetryingCallContext, caller: Caller, clients: MeteredModelClient[], request: GateRequest) {
    this.#context = context;
    this.#caller = caller;
    this.#clients = clients;
    this.#request = request;
  }

  async run(): Promise<CompletionResult> {
    for (;;) {
      const { client, result, isProbe } = await this.#sendOnce();
      if (result.ok) return this.#accept(client, result.reply, result.metering?.tokens ?? NO_TOKENS);
      this.#caller.abortSignal.throwIfAborted();
      if (!isBackpressure(result)) this.#caller = { ...this.#caller, isRetrying: true };
      if (isProbe && result.failure.mayBeOutage && (await this.#checkForOutage(client))) continue;
      const rejection = await this.#handleFailure(client, result.failure);
      if (rejection) return rejection;
    }
  }

  #accept(client: MeteredModelClient, reply: Reply, tokens: Tokens): CompletionResult {
    const { route, connection } = client;
    // Only a cap that succeeded is remembered, so that one job's unusual error cannot lower the cap for the others.
    if (client === this.#capRejectedBy)
      client.outputCeiling = Math.min(client.outputCeiling, this.#request.maxOutputTokens);
    const counted = promptTokens(tokens);
    if (!client.mayBeSelfHosted || !this.#request.wasCut?.(connection.provider.api, route, counted))
      return { kind: 'reply', reply, route, tokens };

    const message = promptCutMessage(route.provider, counted);
    this.#context.log.warn({ job_id: this.#caller.id, ...route }, message);
    return { kind: 'rejected', reason: 'context_overflow', message };
  }

  /** Sends the request once, to the first model whose provider is not parked. */
  async #sendOnce(): Promise<Sent & { client: MeteredModelClient }> {
    const parked: Parked[] = [];
    for (const client of this.#clients) {
      const sendResult = await this.#sendTo(client, this.#request, this.#canFailOver(client));
      if (sendResult.kind === 'sent') return { client, ...sendResult };
      if (sendResult.kind === 'overloaded') {
        this.#failOver(client);
        return this.#sendOnce();
      }
      if (sendResult.kind === 'snooze') throw snooze(orUntilResumed(sendResult.waiting, parked));
      if (sendResult.kind !== 'parked')
        throw new AttemptEnded(outcomeForDenial(sendResult, this.#caller, client.route, this.#context.calendar));
      parked.push({ ...sendResult, provider: client.route.provider });
    }
    throw snooze(waitingForAny(parked));
  }

  /** Sends the request to one model. While other calls hold the rest of a budget, it waits and asks again. */
  async #sendTo(
    client: MeteredModelClient,
    request: GateRequest,
    canFailOver: boolean,
  ): Promise<Exclude<SendResult, { kind: 'held' | 'warming' }>> {
    const caller = this.#caller;
    for (let heldSince: number | undefined, isReported = false; ; ) {
      const sendResult = await this.#sendOnceWarm(client, request, canFailOver);
      if (sendResult.kind !== 'held') return sendResult;

      heldSince ??= Date.now();
      const heldMs = Date.now() - heldSince;
      if (heldMs > BUDGET_HELD.snoozeAfterMs)
        throw snooze({ on: 'budget', detail: 'Other calls hold the rest of the budget', forMs: BUDGET_HELD.snoozeMs });
      if (heldMs > BUDGET_HELD.reportAfterMs && !isReported) {
        isReported = true;
        await this.#context.calls.recordWait(caller, 'budget');
      }
      await this.#wait('budget', BUDGET_HELD.pollMs + Math.min(heldMs / 10, 500) * Math.random());
    }
  }

  /** Sends the request once no other call is writing its shared prefix to the cache. */
  async #sendOnceWarm(
    client: MeteredModelClient,
    request: GateRequest,
    canFailOver: boolean,
  ): Promise<Exclude<SendResult, { kind: 'warming' }>> {
    for (let waitedMs = 0; ; ) {
      const next = waitedMs < WARM_UP.maxMs ? request : { ...request, skipsWarmUp: true };
      const sendResult = await client.send(this.#caller, next, canFailOver);
      if (sendResult.kind !== 'warming') return sendResult;
      const delayMs = WARM_UP.pollMs + (waitedMs / 10) * Math.random();
      await this.#sleep(delayMs);
      waitedMs += delayMs;
    }
  }

  /** Applies the retry policy. Returns a result if the call should not be retried, and throws to end the attempt. */
  async #handleFailure(client: MeteredModelClient, failure: Failure): Promise<CompletionResult | undefined> {
    const policy = RETRY_POLICY[failure.class];
    const message = describeFailure(client.connection.provider, failure);
    const level = policy.action === 'slow_down' || policy.action === 'back_off' ? 'debug' : 'warn';
    this.#context.log[level]({ job_id: this.#caller.id, ...client.route, class: failure.class }, message);

    const { relay } = this.#request;
    if (!relay?.hasSentHeaders() && (this.#learnQuirk(client, failure) || this.#dropHeadroom(client, failure)))
      return undefined;
    // A relayed program gets the error if its request is at fault, or if it has already received part of the reply.
    if (relay && (relay.hasSentHeaders() || 'reason' in policy || failure.class === 'never_fits')) {
      const reason = 'reason' in policy ? policy.reason : relay.hasSentHeaders() ? 'provider_error' : 'invalid_request';
      return { kind: 'rejected', reason, message };
    }

    switch (policy.action) {
      case 'park':
        if (this.#caller.clientKey) throw snoozeClient(client, policy.on, failure);
        // Settling the call has parked the provider, so the next try uses a fallback or snoozes the job.
        return undefined;

      case 'probe': {
        if (this.#caller.clientKey) return { kind: 'rejected', reason: 'refused', message };
        const known = this.#forbidden.get(client);
        if (!known) return this.#probe(client);
        const explained = `${message} (${known.hint})`;
        return relay ? { kind: 'rejected', reason: known.reason, message: explained } : fail(known.reason, explained);
      }

      case 'back_off': {
        this.#throttles += 1;
        if (this.#throttles >= STAYS_OVERLOADED_AFTER && this.#canFailOver(client)) return this.#failOver(client);
        const askedMs = trustedWaitMs(client.connection.provider, failure.retryAfterMs) ?? 0;
        const delayMs = Math.max(askedMs, backoffMs(FIRST_RETRY_MS, this.#throttles, Math.random()));
        const maxMs = this.#caller.hasUnsavedCalls ? MAX_WAIT_WITH_UNSAVED_CALLS_MS : MAX_RETRY_MS;
        if (delayMs <= maxMs) return this.#wait('provider', delayMs);
        const forMs = Math.max(askedMs, THROTTLED.snoozeMs, Math.min(delayMs, MAX_BACK_OFF_MS));
        throw snooze({ on: 'provider', detail: message, forMs });
      }

      case 'slow_down': {
        const isOverloaded = policy.cause === 'overloaded';
        const on = isOverloaded ? 'provider' : 'rate_limit';
        this.#throttles += 1;
        if (isOverloaded && this.#throttles >= STAYS_OVERLOADED_AFTER && this.#canFailOver(client))
          return this.#failOver(client);
        if (this.#throttles >= THROTTLED.snoozeAfter) {
          throw snooze({ on, detail: message, forMs: THROTTLED.snoozeMs });
        }
        // A cap on calls at once pauses no other call, so this one keeps to its own `retry-after`.
        const askedMs = failure.retryAfterMs ?? 0;
        const delayMs = Math.max(askedMs <= THROTTLED.maxMs ? askedMs : 0, (this.#throttles - 1) * THROTTLED.stepMs);
        return this.#wait(on, Math.min(delayMs, THROTTLED.maxMs));
      }

      case 'retry': {
        this.#retries += 1;
        const delayMs = Math.max(failure.retryAfterMs ?? 0, backoffMs(FIRST_RETRY_MS, this.#retries, Math.random()));
        if (this.#retries <= MAX_RETRIES && delayMs <= MAX_RETRY_MS) return this.#wait('provider', delayMs);
        if (!failure.mayBeOutage || this.#isServerUp) return fail('provider_error', message);
        // The call is tried again even if the server is up, because it may only just have come back.
        await this.#checkForOutage(client);
        return undefined;
      }

      case 'lower_cap': {
        const cap = this.#request.maxOutputTokens;
        if (cap <= MIN_OUTPUT_TOKENS) return { kind: 'rejected', reason: 'invalid_request', message };
        if (failure.class === 'output_cap') this.#capRejectedBy = client;
        this.#request = { ...this.#request, maxOutputTokens: Math.max(MIN_OUTPUT_TOKENS, Math.floor(cap / 2)) };
        return undefined;
      }

      case 'new_conversation':
        return { kind: 'rejected', reason: policy.reason, message };

      case 'fail':
        return fail(policy.reason, message);
    }
  }

  /** Returns true if the failure names a server quirk that this call has not yet been retried with. */
  #learnQuirk({ route, connection }: MeteredModelClient, failure: Failure): boolean {
    const before = this.#retriedQuirks.size;
    for (const name of connection.client.learnQuirks(route.model, failure))
      this.#retriedQuirks.add(`${routeKey(route)} ${name}`);
    return this.#retriedQuirks.size > before;
  }

  /** Lowers a default output cap to the usual one and returns true, if that may fix the failure. */
  #dropHeadroom(client: MeteredModelClient, failure: Failure): boolean {
    if (!mayFitWithoutHeadroom(this.#request, failure)) return false;
    if (failure.class === 'invalid') this.#capRejectedBy = client;
    this.#request = { ...this.#request, maxOutputTokens: USUAL_OUTPUT_TOKENS };
    return true;
  }

  /** Probes after a 403. The call is then retried, because the 403 may have been temporary. */
  async #probe(client: MeteredModelClient): Promise<CompletionResult | undefined> {
    const { cause, failure } = await probeAccess(client, this.#context.otherModel(client), (probed, probe) =>
      this.#sendProbe(probed, probe),
    );
    if (cause) this.#forbidden.set(client, cause);
    return failure && this.#handleFailure(client, failure);
  }

  /** Returns whether the server is down. A harmless request tells, and settling it parks the provider if so. */
  async #checkForOutage(client: MeteredModelClient): Promise<boolean> {
    const probe = { ...probeRequest(client.connection.provider.api), isOutageProbe: true };
    const result = await this.#sendProbe(client, probe);
    const outage = result && !result.ok && result.failure.mayBeOutage && result.failure;
    if (outage && this.#caller.clientKey) throw snoozeClient(client, 'provider', outage);
    const isDown = !result || Boolean(outage);
    this.#isServerUp = !isDown;
    if (isDown) this.#retries = 0;
    return isDown;
  }

  /** Returns undefined if the provider is parked. */
  async #sendProbe(client: MeteredModelClient, probe: GateRequest): Promise<CallResult | undefined> {
    const sendResult = await this.#sendTo(client, probe, false);
    this.#caller.abortSignal.throwIfAborted();
    if (sendResult.kind === 'sent') return sendResult.result;
    if (sendResult.kind === 'parked' || sendResult.kind === 'overloaded') return undefined;
    if (sendResult.kind === 'snooze') throw snooze(sendResult.waiting);
    throw new AttemptEnded(outcomeForDenial(sendResult, this.#caller, client.route, this.#context.calendar));
  }

  #canFailOver(client: MeteredModelClient): boolean {
    return (
      !this.#failedOver.has(client) && this.#clients.some((other) => other !== client && !this.#failedOver.has(other))
    );
  }

  #failOver(client: MeteredModelClient): undefined {
    this.#failedOver.add(client);
    this.#clients = [...this.#clients.filter((other) => other !== client), client];
    this.#throttles = 0;
  }

  /** Sleeps, and has the batch's report count that time as a wait. */
  async #wait(on: WaitInSlot, ms: number): Promise<undefined> {
    await this.#sleep(ms);
    if (ms > 0) this.#context.calls.addWaitTime(this.#caller.id, on, ms).catch(() => {});
  }

  async #sleep(ms: number): Promise<undefined> {
    const { stopSignal } = this.#caller;
    if (ms > 0) await sleep(ms, undefined, { signal: stopSignal }).catch(() => stopSignal.throwIfAborted());
  }
}
