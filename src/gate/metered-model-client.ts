import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { USUAL_OUTPUT_TOKENS } from '../jobs/output-cap.ts';
import { type Route, routeKey } from '../jobs/routes.ts';
import { SERVICE_TIERS } from '../jobs/settings.ts';
import { NO_TOKENS, promptTokens, type Tokens, toNanoUsd } from '../jobs/usage.ts';
import type { Dialect } from '../providers/dialects/dialect.ts';
import { dialectOf } from '../providers/dialects/dialects.ts';
import { asString } from '../providers/json.ts';
import { mayBeSelfHosted } from '../providers/models.ts';
import type { CallResult, Failure, LimitReadings } from '../providers/types.ts';
import type { Calls, CallUsage, RateLimitFeedback } from '../store/gate/calls.ts';
import { AdmissionQueue, type Decision, type PendingCall } from './admission-queue.ts';
import type { Caller } from './caller.ts';
import { Estimator, type Weight, weigh } from './estimator.ts';
import { costOf, type ModelMetadata, maxPrice, modelMetadata, type ServiceInfo } from './prices.ts';
import { describeFailure, extraBodyOf, type ProviderConnection } from './provider-connection.ts';
import { type GateRequest, mayFitWithoutHeadroom } from './request.ts';
import { REACTIONS } from './retry-policy.ts';
import { settleCall } from './settle.ts';

export interface MeteredModelContext {
  calls: Calls;
  worker: string;
  today: () => string;
  log: Logger;
}

export type SendResult = Exclude<Decision, { kind: 'go' }> | { kind: 'sent'; result: CallResult };

/** A budget may lower a call's output cap, but a reply shorter than this could not hold a useful edit. */
export const LEAST_USEFUL_OUTPUT = 1024;
const CACHE_LIFE_MS = 5 * 60_000;
/** For what a provider puts around new messages. */
const FRAMING_TOKENS = 256;
/** Every response has limit headers, and reading them all would cost a script for each. */
const READ_HEADERS_EVERY_MS = 50;
/** A flex call may queue at the provider for this long, in silence. */
const FLEX_IDLE_TIMEOUT_MS = 15 * 60_000;
/** A provider's stated reset is believed up to this, in case it is wrong or the quota is raised sooner. */
export const LONGEST_PARK_MS = 31 * 24 * 3600_000;
/** After this many answers in a row that the model does not exist, other jobs are failed without asking. */
const MISSING_AFTER = 3;

/** One worker's traffic to one model: each try is admitted, sent, metered and settled here. */
export class MeteredModelClient {
  readonly route: Route;
  readonly channel: ProviderConnection;
  readonly facts: ModelMetadata;
  readonly line: AdmissionQueue;
  readonly mayBeSelfHosted: boolean;
  /** Whether the model has answered this worker. */
  hasServed = false;
  /** The highest output cap that the model is known to take, once it has refused a higher one. */
  outputCeiling = Infinity;
  readonly #dialect: Dialect;
  readonly #context: MeteredModelContext;
  readonly #estimator = new Estimator();
  #headersReadAt = -Infinity;
  #missing: { times: number; until: number; result: CallResult } | undefined;

  constructor(route: Route, channel: ProviderConnection, context: MeteredModelContext) {
    this.route = route;
    this.channel = channel;
    this.facts = modelMetadata(channel.provider, route.model);
    this.line = new AdmissionQueue(context.calls, route, context.worker, context.today);
    this.mayBeSelfHosted = mayBeSelfHosted(route.model, channel.provider.base_url);
    this.#dialect = dialectOf(channel.provider.api);
    this.#context = context;
  }

  /** A token count from another model is of no use: it may have another tokenizer, and has another cache. */
  #weigh(errand: GateRequest): Weight {
    const { previous } = errand;
    const known = previous && routeKey(previous.route) === routeKey(this.route) ? promptTokens(previous.tokens) : 0;
    if (!previous || known === 0) return weigh(errand.size(false), 0, false);
    return weigh(errand.size(true), known, Date.now() - previous.at < CACHE_LIFE_MS);
  }

  async try(caller: Caller, errand: GateRequest, hasFallback: boolean): Promise<SendResult> {
    const missing = this.#missing;
    if (missing && missing.times >= MISSING_AFTER && Date.now() < missing.until)
      return { kind: 'sent', result: missing.result };

    const { provider, client } = this.channel;
    const call = randomUUID();
    const weight = this.#weigh(errand);
    const tier = this.#serviceTierOf(errand);
    const decision = await this.line.join({
      caller,
      hasFallback,
      apply: () => this.#application(call, errand, weight, tier),
    });
    if (decision.kind !== 'go') return decision;

    const sentAt = Date.now();
    let result = NOT_SENT;
    try {
      const cacheKey = provider.prompt_caching ? caller.id : undefined;
      const body = errand.encode(client, {
        model: this.route.model,
        cap: decision.cap,
        budgeted: decision.budgeted,
        cacheKey,
      });
      const isFlex = tier === 'flex';
      const send = (): Promise<CallResult> =>
        client.send(body, {
          signal: caller.dropped,
          passing: errand.relay,
          idleTimeoutMs: Math.max(provider.idle_timeout_seconds * 1000, isFlex ? FLEX_IDLE_TIMEOUT_MS : 0),
          onHeaders: (status, readLimits) => this.#readHeaders(call, status, readLimits),
        });
      // A flex call is mostly a wait in the provider's queue, and waiting spends none of the timeout.
      result = await (isFlex ? send() : caller.timed(send, isToldToWait));
      if (errand.testsKey) result = blameKey(result);
      return { kind: 'sent', result };
    } finally {
      const settled = this.#settle(call, errand, weight, result, caller, { tier, times: [sentAt, Date.now()] });
      // A reply does not wait, so its bill leaves in the same packet as its checkpoint. A failure does, or the next try
      // could overtake the news of it.
      if (!result.ok) await settled;
    }
  }

  /** The service tier that the request will name. */
  #serviceTierOf({ serviceTier }: GateRequest): string | undefined {
    const known = SERVICE_TIERS.find((tier) => tier === serviceTier);
    const asked = known && this.#dialect.serviceTier(known);
    return asked ?? (asString(extraBodyOf(this.channel.provider, this.route.model).service_tier) || undefined);
  }

  #application(
    call: string,
    { maxOutputTokens, hasHeadroom, previous }: GateRequest,
    weight: Weight,
    serviceTier: string | undefined,
  ): ReturnType<PendingCall['apply']> {
    const estimator = this.#estimator;
    const { limitsCountCacheReads, limitsReserveOutputCap } = this.#dialect;
    const cap = Math.min(maxOutputTokens, this.outputCeiling);
    // No tokenizer makes more than a token of a byte. Reasoning that comes back sealed counts at its full length.
    const unseen = previous?.tokens.output_tokens ?? 0;
    const mostInput = weight.knownTokens + weight.characters + weight.wideBytes + unseen + FRAMING_TOKENS;
    return {
      call,
      need: {
        input_tokens: limitsCountCacheReads ? estimator.promptTokens(weight) : estimator.uncachedTokens(weight),
        output_tokens: estimator.outputTokens(cap),
      },
      weight: estimator.relativeSize(weight),
      reserves_cap: limitsReserveOutputCap,
      cap,
      usual_cap: hasHeadroom ? Math.min(cap, USUAL_OUTPUT_TOKENS) : cap,
      least_cap: Math.min(cap, LEAST_USEFUL_OUTPUT),
      most_input: mostInput,
      price: maxPrice(this.facts, mostInput, serviceTier),
    };
  }

  #readHeaders(call: string, status: number, readLimits: () => LimitReadings): void {
    const now = performance.now();
    const refused = status === 429;
    if (!refused && now - this.#headersReadAt < READ_HEADERS_EVERY_MS) return;
    // A server error says nothing of whether its neighbours have such headers.
    if (status < 500) this.#headersReadAt = now;
    const readings = readLimits();
    if (Object.keys(readings).length === 0) return;
    const { calls, worker, log } = this.#context;
    calls
      .observe({ worker, call, refused, readings })
      .catch((err: unknown) => log.error({ err, ...this.route }, 'Could not record the rate limit headers of a call'));
  }

  #settle(
    call: string,
    errand: GateRequest,
    weight: Weight,
    result: CallResult,
    caller: Caller,
    service: ServiceInfo,
  ): Promise<void> {
    this.hasServed ||= result.ok;
    if (result.ok && result.metering) this.#estimator.learn(weight, result.metering.tokens);
    this.#noteMissing(result);
    const wasDropped = !result.ok && caller.dropped.aborted;
    const lesson = result.ok ? { served: true as const } : wasDropped ? {} : this.#lessonOf(errand, result.failure);
    const bill = {
      outcome: result.ok ? 'ok' : wasDropped ? 'cancelled' : result.failure.class,
      ...this.#billOf(result, service),
    };
    const settled = settleCall(this.#context, { call, bill, ...lesson });
    this.line.nudge();
    return settled;
  }

  #billOf(result: CallResult, service: ServiceInfo): Omit<CallUsage, 'outcome'> {
    if (!result.ok && !result.started) return { counted: this.#counted(NO_TOKENS) };
    const { tokens = NO_TOKENS, costUsd, serviceTier = service.tier } = result.metering ?? {};
    const computed = costOf(this.facts, tokens, { ...service, tier: serviceTier });
    // A gateway that knows no price reports a cost of 0, so that counts only where Sluice knows none either.
    const cost = costUsd ? toNanoUsd(costUsd) : (computed ?? costUsd);
    // Some gateways fill in zeros for usage that they do not know, and no call is free of input.
    const isWhole = result.ok && promptTokens(tokens) > 0;
    return {
      tokens,
      nano_usd: cost,
      unpriced: cost === undefined,
      open_ended: !isWhole,
      counted: isWhole ? this.#counted(tokens) : undefined,
    };
  }

  #counted(tokens: Tokens): CallUsage['counted'] {
    const input = promptTokens(tokens) - (this.#dialect.limitsCountCacheReads ? 0 : tokens.cache_read_tokens);
    return {
      requests: 1,
      input_tokens: input,
      output_tokens: tokens.output_tokens,
      tokens: input + tokens.output_tokens,
    };
  }

  #lessonOf(errand: GateRequest, failure: Failure): RateLimitFeedback {
    if (mayFitWithoutHeadroom(errand, failure)) return {};
    const { provider, credential } = this.channel;
    const reaction = REACTIONS[failure.class];
    const probeMs = Math.ceil(provider.probe_seconds * 1000);
    const wait = (ms: number | undefined): number | undefined =>
      ms && ms > 0 ? Math.ceil(Math.min(ms, LONGEST_PARK_MS)) : undefined;
    switch (reaction.do) {
      case 'slow_down':
        return {
          throttle: { class: reaction.cause, retry_after: wait(failure.retryAfterMs), crowded: failure.crowded },
        };
      case 'park': {
        const probeIn = wait(failure.resetAt && failure.resetAt - Date.now()) ?? wait(failure.retryAfterMs) ?? probeMs;
        return { park: { on: reaction.on, detail: describeFailure(provider, failure), probe_in: probeIn, credential } };
      }
      case 'retry':
        return { no_answer: { probe_in: probeMs, reached: failure.status !== undefined } };
      default:
        return {};
    }
  }

  #noteMissing(result: CallResult): void {
    const until = Date.now() + this.channel.provider.probe_seconds * 1000;
    const isMissing = !result.ok && result.failure.class === 'model';
    this.#missing = isMissing ? { times: (this.#missing?.times ?? 0) + 1, until, result } : undefined;
  }
}

const isToldToWait = (result: CallResult): boolean =>
  !result.ok && ['slow_down', 'back_off', 'park'].includes(REACTIONS[result.failure.class].do);

const blameKey = (result: CallResult): CallResult =>
  !result.ok && result.failure.class === 'forbidden'
    ? { ...result, failure: { ...result.failure, class: 'auth' } }
    : result;

const NOT_SENT: CallResult = {
  ok: false,
  started: false,
  metering: undefined,
  failure: { class: 'invalid', message: 'The request could not be built' },
};
