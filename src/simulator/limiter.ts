import { Bucket } from './bucket.ts';
import { ProblemError } from './problem.ts';
import { DIMENSIONS, type Dimension, type Limits, type Tokens } from './types.ts';
import { Window } from './window.ts';

/** What is left of one limit. */
export interface Allowance {
  readonly perMinute: number;
  readonly capacity: number;
  level(now: number): number;
  /** A negative amount is a refund. */
  take(amount: number, now: number): void;
  /** How long until it holds `amount`, or is full if it could never hold that much. */
  msUntil(amount: number, now: number): number;
  /** The least time in which it gives `amount` more than its capacity. */
  msToRefill(amount: number): number;
}

/** How a provider counts a call against its limits. */
export interface CountingRules {
  cacheReadsCount: boolean;
  /** The output cap is taken on admission. Otherwise output is debited as it is produced. */
  reservesOutput: boolean;
  /** A throttled call still uses up a request. */
  throttledCallsCount: boolean;
  /**
   * A call that needs more than a minute's allowance is always rejected. Otherwise it passes when the bucket is full.
   */
  rejectsOversized: boolean;
}

/** What a call needs from the limits. */
export interface Demand {
  counting: CountingRules;
  tokens: Tokens;
  maxOutputTokens: number | undefined;
}

export type Charge = Record<Dimension, number>;

export interface Reading {
  perMinute: number;
  remaining: number;
  fullInMs: number;
}
export type Readings = Partial<Record<Dimension, Reading>>;

/** The `retry-after` for too many calls in flight. It is only a guess, since their end is unknown. */
const IN_FLIGHT_WAIT_MS = 1000;

export class Limiter {
  inFlight = 0;
  peakInFlight = 0;
  readonly #buckets = new Map<Dimension, Allowance>();
  readonly #limits: Limits;

  constructor(limits: Limits) {
    this.#limits = limits;
    for (const dimension of DIMENSIONS) {
      const perMinute = limits[dimension];
      if (perMinute !== undefined) this.#buckets.set(dimension, allowanceOf(perMinute, limits));
    }
  }

  /** Throws a `ProblemError` unless every limit has capacity for the call now. */
  check(demand: Demand, now: number): void {
    const error = this.#blockingLimit(demand, now);
    if (!error) return;
    const requests = this.#buckets.get('requests');
    if (demand.counting.throttledCallsCount && requests && requests.level(now) >= 1) requests.take(1, now);
    throw error;
  }

  /** Reserves a checked call's share. The returned function ends the call and returns its final charge. */
  admit(demand: Demand, now: number): (outputTokens: number, now: number) => Charge {
    const reserve = reserveOf(demand);
    const held = chargeOf(demand, reserve);
    for (const [dimension, bucket] of this.#buckets) bucket.take(held[dimension], now);
    this.peakInFlight = Math.max(this.peakInFlight, ++this.inFlight);

    return (outputTokens, endedAt) => {
      const kept = (this.#limits.refundReserve ?? true) ? 0 : reserve;
      const charge = chargeOf(demand, Math.max(outputTokens, kept));
      for (const [dimension, bucket] of this.#buckets) bucket.take(charge[dimension] - held[dimension], endedAt);
      this.inFlight--;
      return charge;
    };
  }

  readings(now: number): Readings {
    const readings: Readings = {};
    for (const [dimension, bucket] of this.#buckets) {
      readings[dimension] = {
        perMinute: bucket.perMinute,
        remaining: Math.max(0, Math.floor(bucket.level(now))),
        fullInMs: bucket.msUntil(bucket.capacity, now),
      };
    }
    return readings;
  }

  /** How long the slowest limit, starting full, takes to cover `total` for calls that were open for `openMs` in all. */
  secondsFor(total: Charge, openMs: number): number {
    const times = [...this.#buckets].map(([dimension, bucket]) =>
      bucket.msToRefill(total[dimension] - bucket.capacity),
    );
    return Math.max(openMs / (this.#limits.maxInFlight ?? Infinity), ...times) / 1000;
  }

  /** Names the limit with the longest wait, so that a client that waits as told is admitted. */
  #blockingLimit(demand: Demand, now: number): ProblemError | undefined {
    // Even where nothing is reserved, there must be room for the first token of output.
    const needed = chargeOf(demand, reserveOf(demand));
    needed.output_tokens ||= 1;
    let slowest;
    for (const [dimension, bucket] of this.#buckets) {
      const limit = { dimension, perMinute: bucket.perMinute, requested: needed[dimension] };
      if (demand.counting.rejectsOversized && limit.requested > Math.max(bucket.perMinute, bucket.capacity)) {
        return new ProblemError({ kind: 'never_fits', ...limit });
      }
      const waitMs = bucket.msUntil(limit.requested, now);
      if (waitMs > (slowest?.waitMs ?? 0)) slowest = { ...limit, waitMs };
    }
    if (slowest) return new ProblemError({ kind: 'rate_limited', ...slowest });
    const isFull = this.inFlight >= (this.#limits.maxInFlight ?? Infinity);
    return isFull ? new ProblemError({ kind: 'too_many_in_flight', waitMs: IN_FLIGHT_WAIT_MS }) : undefined;
  }
}

const allowanceOf = (perMinute: number, { shape = 'bucket', burstSeconds = 60 }: Limits): Allowance =>
  shape === 'bucket'
    ? new Bucket(perMinute, burstSeconds)
    : new Window(perMinute, burstSeconds, shape === 'sliding_log');

const reserveOf = ({ counting, maxOutputTokens = 0 }: Demand): number =>
  counting.reservesOutput ? maxOutputTokens : 0;

function chargeOf({ counting, tokens }: Demand, output: number): Charge {
  const cached = counting.cacheReadsCount ? tokens.cache_read_tokens : 0;
  const input = tokens.input_tokens + tokens.cache_write_tokens + cached;
  return { requests: 1, input_tokens: input, output_tokens: output, tokens: input + output };
}
