import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { SERVICE_TIERS } from '../jobs/fields/settings.ts';
import { USUAL_OUTPUT_TOKENS } from '../jobs/output-cap.ts';
import { type Route, routeKey } from '../jobs/routes.ts';
import { NO_TOKENS, promptTokens, type Tokens, toNanoUsd } from '../jobs/usage.ts';
import type { Dialect } from '../providers/dialects/dialect.ts';
import { dialectOf } from '../providers/dialects/dialects.ts';
import { asString } from '../providers/json.ts';
import { mayBeSelfHosted } from '../providers/models.ts';
import { minCachedTokens } from '../providers/prompt-cache.ts';
import type { CallResult, LimitReadings, Metering, QuotaReadings } from '../providers/types.ts';
import type { AdmissionRequest, Calls, CallUsage, RateLimitFeedback } from '../store/gate/calls.ts';
import type { CallSavings } from '../store/views/savings.ts';
import { type AdmissionDecision, AdmissionQueue, type PendingCall } from './admission-queue.ts';
import type { Caller } from './caller.ts';
import { Estimator, type RequestSize, requestSizeOf } from './estimator.ts';
import { costOf, type ModelMetadata, maxPrice, modelMetadata, type ServiceInfo } from './prices.ts';
import {
  probeIntervalMs,
  probesDuringOutage,
  probesUntilReset,
  trustedWaitMs,
  withStatedReset,
} from './probe-schedule.ts';
import { describeFailure, extraBodyOf, type ProviderConnection } from './provider-connection.ts';
import { type GateRequest, mayFitWithoutHeadroom } from './request.ts';
import { isBackpressure, RETRY_POLICY } from './retry-policy.ts';
import { savingsOf } from './savings.ts';
import { settleCall } from './settle.ts';
import { prefixDigest } from './shared-prefixes.ts';

export interface MeteredModelContext {
  calls: Calls;
  worker: string;
  today: () => string;
  log: Logger;
}

interface MetadataLookup {
  /** Returns undefined if this worker lacks the route's provider. */
  metadataOf(route: Route): ModelMetadata | undefined;
}

export interface Sent {
  kind: 'sent';
  result: CallResult;
  /** The call was let through to test a parked provider. */
  isProbe?: boolean;
}

export type SendResult = Exclude<AdmissionDecision, { kind: 'go' }> | Sent;

/** A budget may lower a call's output cap, but a reply shorter than this could not hold a useful edit. */
export const MIN_OUTPUT_TOKENS = 1024;
const CACHE_TTL_MS = 5 * 60_000;
/** Usual for English and code. It only decides whether a prefix is long enough to be cached. */
const BYTES_PER_TOKEN = 4;
/** An allowance for the tokens that a chat template adds around new messages. */
const FRAMING_TOKENS = 256;
/** Every response has rate-limit headers, and recording them all would cost one Redis script each. */
const READ_HEADERS_EVERY_MS = 50;
/** A flex call may wait this long in the provider's queue without sending anything. */
const FLEX_IDLE_TIMEOUT_MS = 15 * 60_000;
/** After this many "model not found" errors in a row, calls fail without being sent, for `probe_seconds`. */
const FAIL_FAST_AFTER = 3;

/** Admits, sends and bills one worker's calls to one model. It makes one try: `RetryingCall` does the retries. */
export class MeteredModelClient {
  readonly route: Route;
  readonly connection: ProviderConnection;
  readonly metadata: ModelMetadata;
  readonly queue: AdmissionQueue;
  readonly mayBeSelfHosted: boolean;
  /** Whether the model has answered this worker. */
  hasSucceeded = false;
  /** The highest output cap that the model is known to accept, once it has rejected a higher one. */
  outputCeiling = Infinity;
  readonly #dialect: Dialect;
  readonly #context: MeteredModelContext & MetadataLookup;
  readonly #estimator = new Estimator();
  #headersReadAt = -Infinity;
  /** Once a response has reported a quota, the headers of every response are read for it. */
  #reportsQuota = false;
  #notFound: { times: number; until: number; result: CallResult } | undefined;

  constructor(route: Route, connection: ProviderConnection, context: MeteredModelContext & MetadataLookup) {
    this.route = route;
    this.connection = connection;
    this.metadata = modelMetadata(connection.provider, route.model);
    this.queue = new AdmissionQueue(context.calls, route, context.worker, context.today);
    this.mayBeSelfHosted = mayBeSelfHosted(route.model, connection.provider.base_url);
    this.#dialect = dialectOf(connection.provider.api);
    this.#context = context;
  }

  /** A token count from another model is ignored, because that model has its own tokenizer and cache. */
  #sizeOf(request: GateRequest): RequestSize {
    const { previous } = request;
    const known = previous && routeKey(previous.route) === routeKey(this.route) ? promptTokens(previous.tokens) : 0;
    if (!previous || known === 0) return requestSizeOf(request.size(false), 0, false);
    return requestSizeOf(request.size(true), known, Date.now() - previous.at < CACHE_TTL_MS);
  }

  /** What the gate needs to know to cache a request's shared prefixes, if it has any that the model can cache. */
  #cacheOf(request: GateRequest): AdmissionRequest['cache'] {
    if (!this.connection.provider.prompt_caching) return undefined;
    const minBytes = minCachedTokens(this.route.model) * BYTES_PER_TOKEN;
    const prefixes = request.sharedPrefixes?.().filter(({ bytes }) => bytes >= minBytes);
    if (!prefixes?.length) return undefined;
    const total = request.size(false).bytes;
    return {
      prefixes: prefixes.map(({ digest, bytes }) => ({
        id: prefixDigest(routeKey(this.route), digest),
        share: bytes / total,
      })),
      reads_are_free: !this.#dialect.limitsCountCacheReads,
      cannot_wait: request.skipsWarmUp,
    };
  }

  async send(caller: Caller, request: GateRequest, hasFallback: boolean): Promise<SendResult> {
    const notFound = this.#notFound;
    if (notFound && notFound.times >= FAIL_FAST_AFTER && Date.now() < notFound.until)
      return { kind: 'sent', result: notFound.result };

    const { provider, client } = this.connection;
    const call = randomUUID();
    const size = this.#sizeOf(request);
    // A conversation that is still cached has its shared prefixes in it, so most calls skip this.
    const cache = size.warm ? undefined : this.#cacheOf(request);
    size.hasSharedPrefix = cache !== undefined;
    const tier = this.#serviceTierOf(request);
    const decision = await this.queue.enqueue({
      caller,
      hasFallback,
      admissionRequest: () => Object.assign(this.#admissionRequest(call, request, size, tier), { cache }),
    });
    if (decision.kind !== 'go') return decision;

    const sentAt = Date.now();
    let result = NOT_SENT;
    let quota: QuotaReadings | undefined;
    try {
      const cacheKey = provider.prompt_caching ? caller.id : undefined;
      const body = request.encode(client, {
        model: this.route.model,
        cap: decision.cap,
        budgeted: decision.budgeted,
        cacheKey,
      });
      const isFlex = tier === 'flex';
      const send = (): Promise<CallResult> =>
        client.send(body, {
          signal: caller.abortSignal,
          passthrough: request.relay,
          idleTimeoutMs: Math.max(provider.idle_timeout_seconds * 1000, isFlex ? FLEX_IDLE_TIMEOUT_MS : 0),
          onHeaders: (status, readLimits, readQuota) => {
            if (this.#readHeaders(call, status, readLimits) || this.#reportsQuota) quota = readQuota();
            this.#reportsQuota ||= quota !== undefined;
          },
          onInputRead: decision.warms && ((metering) => this.#finishWarming(call, metering)),
        });
      // A flex call is mostly a wait in the provider's queue, and waiting spends none of the timeout.
      result = await (isFlex ? send() : caller.timed(send, isBackpressure));
      if (request.isLastProbe) result = forbiddenAsAuth(result);
      return { kind: 'sent', result, isProbe: decision.is_probe };
    } finally {
      const settled = this.#settle(call, request, size, result, caller, { tier, times: [sentAt, Date.now()] }, quota);
      // A success is not awaited, so its settle is pipelined with its checkpoint. A failure is awaited, so that the
      // retry cannot be admitted before the slow-down or park takes effect.
      if (!result.ok) await settled;
    }
  }

  /** The service tier that the request will name. */
  #serviceTierOf({ serviceTier }: GateRequest): string | undefined {
    const known = SERVICE_TIERS.find((tier) => tier === serviceTier);
    const asked = known && this.#dialect.serviceTier(known);
    return asked ?? (asString(extraBodyOf(this.connection.provider, this.route.model).service_tier) || undefined);
  }

  #admissionRequest(
    call: string,
    { maxOutputTokens, hasHeadroom, previous }: GateRequest,
    size: RequestSize,
    serviceTier: string | undefined,
  ): ReturnType<PendingCall['admissionRequest']> {
    const estimator = this.#estimator;
    const { limitsCountCacheReads, limitsReserveOutputCap } = this.#dialect;
    const cap = Math.min(maxOutputTokens, this.outputCeiling);
    // No tokenizer makes more than one token per byte. Encrypted reasoning that is sent back counts at full length.
    const previousOutput = previous?.tokens.output_tokens ?? 0;
    const maxInputTokens = size.knownTokens + size.characters + size.wideBytes + previousOutput + FRAMING_TOKENS;
    return {
      call,
      need: {
        input_tokens: limitsCountCacheReads ? estimator.promptTokens(size) : estimator.uncachedTokens(size),
        output_tokens: estimator.outputTokens(cap),
      },
      weight: estimator.relativeSize(size),
      reserves_cap: limitsReserveOutputCap,
      cap,
      usual_cap: hasHeadroom ? Math.min(cap, USUAL_OUTPUT_TOKENS) : cap,
      min_cap: Math.min(cap, MIN_OUTPUT_TOKENS),
      max_input: maxInputTokens,
      price: maxPrice(this.metadata, maxInputTokens, serviceTier),
    };
  }

  /** Records a response's rate limits, and returns false if it skipped them because others were read just now. */
  #readHeaders(call: string, status: number, readLimits: () => LimitReadings): boolean {
    const now = performance.now();
    const throttled = status === 429;
    if (!throttled && now - this.#headersReadAt < READ_HEADERS_EVERY_MS) return false;
    // A server error often lacks these headers, so it must not cause the next response's to be skipped.
    if (status < 500) this.#headersReadAt = now;
    const readings = readLimits();
    if (Object.keys(readings).length === 0) return true;
    const { calls, worker, log } = this.#context;
    calls
      .observe({ worker, call, throttled, readings, probe_in: probeIntervalMs(this.connection.provider) })
      .catch((err: unknown) => log.error({ err, ...this.route }, 'Could not record the rate limit headers of a call'));
    return true;
  }

  #finishWarming(call: string, metering: Metering | undefined): void {
    const { calls, worker, log } = this.#context;
    const tokens = metering && promptTokens(metering.tokens) > 0 ? metering.tokens : undefined;
    calls
      .finishWarming({ worker, call, tokens, counted: tokens && this.#counted(tokens)?.input_tokens })
      .catch((err: unknown) => log.error({ err, ...this.route }, 'Could not record that a shared prefix is cached'));
  }

  #settle(
    call: string,
    request: GateRequest,
    size: RequestSize,
    result: CallResult,
    caller: Caller,
    service: ServiceInfo,
    quota: QuotaReadings | undefined,
  ): Promise<void> {
    this.hasSucceeded ||= result.ok;
    if (result.ok && result.metering) this.#estimator.learn(size, result.metering.tokens);
    this.#countNotFound(result);
    const wasAborted = !result.ok && caller.abortSignal.aborted;
    const feedback = wasAborted ? {} : this.#feedbackFor(request, result);
    const bill = {
      outcome: result.ok ? 'ok' : wasAborted ? 'cancelled' : result.failure.class,
      ...this.#usageOf(result, caller, service),
    };
    const settled = settleCall(this.#context, { call, usage: bill, quota, ...feedback });
    this.queue.wake();
    return settled;
  }

  #usageOf(result: CallResult, caller: Caller, service: ServiceInfo): Omit<CallUsage, 'outcome'> {
    if (!result.ok && !result.started) return { counted: this.#counted(NO_TOKENS) };
    const { tokens = NO_TOKENS, costUsd, serviceTier = service.tier } = result.metering ?? {};
    const computed = costOf(this.metadata, tokens, { ...service, tier: serviceTier });
    // A gateway that knows no price reports a cost of 0, so a 0 is used only if Sluice knows no price either.
    const cost = costUsd ? toNanoUsd(costUsd) : (computed ?? costUsd);
    // Some gateways report zeros for unknown usage. Every call has input, so a prompt of 0 tokens means unknown.
    const isFullyReported = result.ok && promptTokens(tokens) > 0;
    return {
      tokens,
      nano_usd: cost,
      unpriced: cost === undefined,
      saved: this.savingsOf(caller, tokens, { ...service, tier: serviceTier }),
      is_incomplete: !isFullyReported,
      counted: isFullyReported ? this.#counted(tokens) : undefined,
    };
  }

  savingsOf({ baselineRoute, isReviewer }: Caller, tokens: Tokens, service?: ServiceInfo): CallSavings {
    const baseline = baselineRoute && !isReviewer ? this.#context.metadataOf(baselineRoute) : undefined;
    return savingsOf({ own: this.metadata, baseline }, tokens, service);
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

  /** What the result of a call tells all workers about the provider. */
  #feedbackFor(request: GateRequest, result: CallResult): RateLimitFeedback {
    if (result.ok) return { served: true };
    const { failure } = result;
    if (mayFitWithoutHeadroom(request, failure)) return {};
    const { provider, credential } = this.connection;
    const policy = RETRY_POLICY[failure.class];
    const detail = withStatedReset(describeFailure(provider, failure), failure.resetAt);
    switch (policy.action) {
      case 'slow_down':
        return {
          throttle: {
            class: policy.cause,
            retry_after: trustedWaitMs(provider, failure.retryAfterMs),
            is_concurrency_limit: failure.isConcurrencyLimit,
          },
        };
      case 'park': {
        const statedMs = failure.resetAt ? failure.resetAt - Date.now() : failure.retryAfterMs;
        return { park: { on: policy.on, detail, credential, ...probesUntilReset(provider, statedMs) } };
      }
      case 'retry':
        if (!failure.mayBeOutage)
          return { inconclusive: { probe_in: probeIntervalMs(provider), got_response: failure.status !== undefined } };
        return request.isOutageProbe
          ? { park: { on: 'provider', detail, credential, ...probesDuringOutage(provider) } }
          : {};
      default:
        return {};
    }
  }

  #countNotFound(result: CallResult): void {
    const until = Date.now() + probeIntervalMs(this.connection.provider);
    const isNotFound = !result.ok && result.failure.class === 'model';
    this.#notFound = isNotFound ? { times: (this.#notFound?.times ?? 0) + 1, until, result } : undefined;
  }
}

const forbiddenAsAuth = (result: CallResult): CallResult =>
  !result.ok && result.failure.class === 'forbidden'
    ? { ...result, failure: { ...result.failure, class: 'auth' } }
    : result;

const NOT_SENT: CallResult = {
  ok: false,
  started: false,
  metering: undefined,
  failure: { class: 'invalid', message: 'The request could not be built' },
};
