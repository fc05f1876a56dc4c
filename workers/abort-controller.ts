import { AttemptEnded, failed, type Outcome } from '../src/jobs/outcome.ts';

/** How much of an attempt to abort. Each level includes those before it. */
const LEVELS = ['new_steps', 'commands', 'model_calls'] as const;
export type AbortLevel = (typeof LEVELS)[number];

/** Holds one attempt's abort signals, and aborts them when the attempt reaches `timeout_seconds`. */
export class AttemptAbortController {
  readonly #controllers = {
    new_steps: new AbortController(),
    commands: new AbortController(),
    model_calls: new AbortController(),
  };
  #workedMs = 0;
  #limitSeconds = Infinity;

  signal(level: AbortLevel): AbortSignal {
    return this.#controllers[level].signal;
  }

  stop(outcome: Outcome, through: AbortLevel = 'model_calls'): void {
    const reason = new AttemptEnded(outcome);
    for (const level of LEVELS.slice(0, LEVELS.indexOf(through) + 1)) this.#controllers[level].abort(reason);
  }

  get workedMs(): number {
    return Math.round(this.#workedMs);
  }

  setTimeLimit(workedMs: number, limitSeconds: number): void {
    this.#workedMs = workedMs;
    this.#limitSeconds = limitSeconds;
  }

  /** Counts `work` against the timeout, unless `isFree` is true of its result. No other time counts, so waiting is free. */
  async timed<Result>(work: () => Promise<Result>, isFree?: (result: Result) => boolean): Promise<Result> {
    const startedAt = performance.now();
    const leftMs = Math.max(0, this.#limitSeconds * 1000 - this.#workedMs);
    // Node keeps one list for each duration, and making a list is most of a timer's cost, so long ones are rounded.
    const timer = setTimeout(() => this.#timeOut(), leftMs > 60_000 ? Math.ceil(leftMs / 1000) * 1000 : leftMs);
    const result = await work().finally(() => clearTimeout(timer));
    if (!isFree?.(result)) this.#workedMs += performance.now() - startedAt;
    return result;
  }

  #timeOut(): void {
    const message = `The agent reached timeout_seconds (${this.#limitSeconds}) without finishing. Retry the job, or raise the limit.`;
    this.stop(failed('timeout', message));
  }
}
