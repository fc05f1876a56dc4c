import type { Phase, PhaseTimes } from '../jobs/report.ts';

/** Times the phases of one attempt. A nested phase pauses the outer one, so no time is counted twice. */
export class Stopwatch {
  readonly #now: () => number;
  readonly #ms = new Map<Phase, number>();
  readonly #stack: Phase[] = [];
  #since = 0;

  constructor(now = () => performance.now()) {
    this.#now = now;
  }

  get times(): PhaseTimes {
    return Object.fromEntries([...this.#ms].map(([phase, ms]) => [phase, Math.round(ms)]));
  }

  async time<Result>(phase: Phase, work: () => Promise<Result>): Promise<Result> {
    this.#addElapsed();
    this.#stack.push(phase);
    try {
      return await work();
    } finally {
      this.#addElapsed();
      this.#stack.splice(this.#stack.lastIndexOf(phase), 1);
    }
  }

  #addElapsed(): void {
    const [phase, now] = [this.#stack.at(-1), this.#now()];
    if (phase) this.#ms.set(phase, (this.#ms.get(phase) ?? 0) + now - this.#since);
    this.#since = now;
  }
}
