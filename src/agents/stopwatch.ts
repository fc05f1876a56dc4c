import type { Phase, PhaseTimes } from '../jobs/report.ts';

/** Times the phases of one attempt. A phase that starts inside another stops that one's clock, so none counts twice. */
export class Stopwatch {
  readonly #now: () => number;
  readonly #ms = new Map<Phase, number>();
  readonly #open: Phase[] = [];
  #since = 0;

  constructor(now = () => performance.now()) {
    this.#now = now;
  }

  get times(): PhaseTimes {
    return Object.fromEntries([...this.#ms].map(([phase, ms]) => [phase, Math.round(ms)]));
  }

  async time<Result>(phase: Phase, work: () => Promise<Result>): Promise<Result> {
    this.#lap();
    this.#open.push(phase);
    try {
      return await work();
    } finally {
      this.#lap();
      this.#open.splice(this.#open.lastIndexOf(phase), 1);
    }
  }

  #lap(): void {
    const [phase, now] = [this.#open.at(-1), this.#now()];
    if (phase) this.#ms.set(phase, (this.#ms.get(phase) ?? 0) + now - this.#since);
    this.#since = now;
  }
}
