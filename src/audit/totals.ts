import { fromNanoUsd, type Tokens, totalTokens } from '../jobs/usage.ts';
import type { Call } from './calls.ts';
import { CAUSES, type Cause } from './endings.ts';
import { type Outcome, peakOverlap, type Subagent } from './subagents.ts';

/** The figures of everything that was read, or of one project, session or day. docs/audit.md explains each. */
export interface Totals {
  subagents: Record<'total' | Outcome | 'repeated', number> & { cut_off_by_cause: Record<Cause, number> };
  tokens: { total: number; wasted: number } & Tokens;
  cost_usd: { total: number; wasted: number };
  calls: { total: number; unpriced: number; without_final_usage: number };
  peak_concurrency: number;
}

/** Adds up subagents and calls. */
export class Tally {
  readonly subagents: Subagent[] = [];
  readonly #tokens = {
    total: 0,
    wasted: 0,
    input_tokens: 0,
    cache_read_tokens: 0,
    cache_write_tokens: 0,
    output_tokens: 0,
  };
  readonly #nanoUsd = { total: 0, wasted: 0 };
  readonly #calls = { total: 0, unpriced: 0, without_final_usage: 0 };

  addCall(call: Call, nanoUsd: number | undefined, isWasted: boolean): void {
    for (const sum of isWasted ? (['total', 'wasted'] as const) : (['total'] as const)) {
      this.#tokens[sum] += totalTokens(call);
      this.#nanoUsd[sum] += nanoUsd ?? 0;
    }
    for (const type of ['input_tokens', 'cache_read_tokens', 'cache_write_tokens', 'output_tokens'] as const)
      this.#tokens[type] += call[type];
    this.#calls.total++;
    if (nanoUsd === undefined) this.#calls.unpriced++;
    if (!call.isFinal) this.#calls.without_final_usage++;
  }

  totals(): Totals {
    const count = (test: (subagent: Subagent) => boolean): number => this.subagents.filter(test).length;
    const withOutcome = (wanted: Outcome): number => count(({ outcome }) => outcome === wanted);
    const causes = CAUSES.map((wanted) => [
      wanted,
      count(({ outcome, cause }) => outcome === 'cut_off' && cause === wanted),
    ]);
    const usd = (nanoUsd: number): number => fromNanoUsd(Math.round(nanoUsd));
    return {
      subagents: {
        total: this.subagents.length,
        completed: withOutcome('completed'),
        cut_off: withOutcome('cut_off'),
        empty: withOutcome('empty'),
        running: withOutcome('running'),
        repeated: count(({ isRepeat }) => isRepeat),
        cut_off_by_cause: Object.fromEntries(causes),
      },
      tokens: this.#tokens,
      cost_usd: { total: usd(this.#nanoUsd.total), wasted: usd(this.#nanoUsd.wasted) },
      calls: this.#calls,
      peak_concurrency: peakOverlap(this.subagents.flatMap(({ transcript }) => transcript.spans)),
    };
  }
}
