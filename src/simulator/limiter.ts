import { Bucket } from './bucket.ts';
import { Refusal } from './problem.ts';
import { DIMENSIONS, type Dimension, type Limits, type Tokens } from './types.ts';

/** How a provider counts a call against its limits. */
export interface Counting {
  cacheReadsCount: boolean;
  /** The output cap is taken on admission. Otherwise output is debited as it is produced. */
  reservesOutput: boolean;
  /** A throttled call still uses up a request. */
  throttledCallsCount: boolean;
  /** A call that needs more than a minute's worth never passes. Otherwise it goes when the bucket is full. */
  refusesOversized: boolean;
}

/** What a call asks of the limits. */
export interface Demand {
  counting: Counting;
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

/** Nobody knows when a call in flight will end, so this is only a hint. */
const CROWDED_WAIT_MS = 1000;

export class Limiter {
  inFlight = 0;
  peakInFlight = 0;
  readonly #buckets = new Map<Dimension, Bucket>();
  readonly #limits: Limits;

  constructor(limits: Limits) {
    this.#limits = limits;
    for (const dimension of DIMENSIONS) {
      const perMinute = limits[dimension];
      if (perMinute !== undefined) this.#buckets.set(dimension, new Bucket(perMinute, limits.burstSeconds ?? 60));
    }
  }

  /** Throws a `Refusal` unless every limit has room for the call now. */
  check(demand: Demand, now: number): void {
    const refusal = this.#obstacle(demand, now);
    if (!refusal) return;
    const requests = this.#buckets.get('requests');
    if (demand.counting.throttledCallsCount && requests && requests.level(now) >= 1) requests.take(1, now);
    throw refusal;
  }

  /** Takes a checked call's share. The function that it returns ends the call, and says what it came to. */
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

  /** How long the slowest bucket, starting full, takes to cover `total`. */
  secondsFor(total: Charge): number {
    const times = [...this.#buckets].map(([dimension, bucket]) =>
      bucket.msToRefill(total[dimension] - bucket.capacity),
    );
    return Math.max(0, ...times) / 1000;
  }

  /** Of several limits in the way it names the slowest, so that a client that waits as told gets in. */
  #obstacle(demand: Demand, now: number): Refusal | undefined {
    // Even where nothing is reserved, there must be room for the first token of output.
    const needed = chargeOf(demand, reserveOf(demand));
    needed.output_tokens ||= 1;
    let slowest;
    for (const [dimension, bucket] of this.#buckets) {
      const limit = { dimension, perMinute: bucket.perMinute, requested: needed[dimension] };
      if (demand.counting.refusesOversized && limit.requested > Math.max(bucket.perMinute, bucket.capacity)) {
        return new Refusal({ kind: 'never_fits', ...limit });
      }
      const waitMs = bucket.msUntil(limit.requested, now);
      if (waitMs > (slowest?.waitMs ?? 0)) slowest = { ...limit, waitMs };
    }
    if (slowest) return new Refusal({ kind: 'rate_limited', ...slowest });
    const crowded = this.inFlight >= (this.#limits.maxInFlight ?? Infinity);
    return crowded ? new Refusal({ kind: 'crowded', waitMs: CROWDED_WAIT_MS }) : undefined;
  }
}

const reserveOf = ({ counting, maxOutputTokens = 0 }: Demand): number =>
  counting.reservesOutput ? maxOutputTokens : 0;

function chargeOf({ counting, tokens }: Demand, output: number): Charge {
  const cached = counting.cacheReadsCount ? tokens.cache_read_tokens : 0;
  const input = tokens.input_tokens + tokens.cache_write_tokens + cached;
  return { requests: 1, input_tokens: input, output_tokens: output, tokens: input + output };
}
