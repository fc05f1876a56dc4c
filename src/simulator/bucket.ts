import type { Allowance } from './limiter.ts';

/** A token bucket that refills continuously. It starts full, and may go into debt. */
export class Bucket implements Allowance {
  readonly perMinute: number;
  readonly capacity: number;
  #level: number;
  #levelAt = 0;

  constructor(perMinute: number, burstSeconds: number) {
    this.perMinute = perMinute;
    this.capacity = (perMinute * burstSeconds) / 60;
    this.#level = this.capacity;
  }

  level(now: number): number {
    return Math.min(this.capacity, this.#level + (Math.max(0, now - this.#levelAt) * this.perMinute) / 60_000);
  }

  take(amount: number, now: number): void {
    this.#level = this.level(now) - amount;
    this.#levelAt = now;
  }

  msUntil(amount: number, now: number): number {
    return this.msToRefill(Math.min(amount, this.capacity) - this.level(now));
  }

  msToRefill(amount: number): number {
    return (Math.max(0, amount) * 60_000) / this.perMinute;
  }
}
