import type { Allowance } from './limiter.ts';

/** A quota for each period. A fixed window frees it all at once, and a sliding one frees each amount a period after its use. */
export class Window implements Allowance {
  readonly perMinute: number;
  readonly capacity: number;
  readonly #periodMs: number;
  readonly #isSliding: boolean;
  /** Fixed windows count from the first use. */
  #origin: number | undefined;
  #log: { amount: number; until: number }[] = [];

  constructor(perMinute: number, periodSeconds: number, isSliding: boolean) {
    this.perMinute = perMinute;
    this.capacity = (perMinute * periodSeconds) / 60;
    this.#periodMs = periodSeconds * 1000;
    this.#isSliding = isSliding;
  }

  level(now: number): number {
    this.#log = this.#log.filter(({ until }) => until > now);
    return this.#log.reduce((left, { amount }) => left - amount, this.capacity);
  }

  take(amount: number, now: number): void {
    this.#origin ??= now;
    const intoPeriod = this.#isSliding ? 0 : (now - this.#origin) % this.#periodMs;
    if (amount > 0) this.#log.push({ amount, until: now - intoPeriod + this.#periodMs });
    // A refund comes off the latest amounts, because one whose period is over has nothing left to refund.
    for (let left = -amount, last = this.#log.at(-1); left > 0 && last; last = this.#log.at(-1)) {
      const refund = Math.min(left, last.amount);
      [last.amount, left] = [last.amount - refund, left - refund];
      if (last.amount === 0) this.#log.pop();
    }
  }

  msUntil(amount: number, now: number): number {
    let short = Math.min(amount, this.capacity) - this.level(now);
    if (short <= 0) return 0;
    const freeing = this.#log.find((entry) => (short -= entry.amount) <= 0) ?? this.#log.at(-1);
    return (freeing?.until ?? now) - now;
  }

  msToRefill(amount: number): number {
    return Math.ceil(Math.max(0, amount) / this.capacity) * this.#periodMs;
  }
}
