import type { Prefix, Prompt } from './prompt.ts';
import type { Tokens } from './types.ts';

/** Anthropic caches up to the blocks that a request marks, and bills the writes. OpenAI caches every prefix, unasked. */
export type Caching = 'marked' | 'automatic';

/** How many blocks Anthropic tries, going back from each mark. */
const LOOKBACK = 20;
const AUTOMATIC_TTL_MS = 30 * 60_000;
const SWEEP_EVERY_MS = 60_000;

export class PromptCache {
  readonly #expiries = new Map<string, number>();
  readonly #minTokens: number;
  #sweptAt = 0;

  constructor(minTokens: number) {
    this.#minTokens = minTokens;
  }

  /**
   * Splits a prompt's tokens into cache reads, cache writes and plain input. Changes nothing, as the call may be
   * throttled.
   */
  tokensFor(prompt: Prompt, caching: Caching, now: number): Tokens {
    const read = this.#longestHit(prompt, caching, now)?.tokens ?? 0;
    const marked = caching === 'marked' ? (this.#prefixesToStore(prompt, caching).at(-1)?.tokens ?? 0) : 0;
    const written = Math.max(0, marked - read);
    return {
      input_tokens: prompt.tokens - read - written,
      cache_read_tokens: read,
      cache_write_tokens: written,
      output_tokens: 0,
    };
  }

  /** Writes a prompt's prefixes, and renews the one that it read. */
  store(prompt: Prompt, caching: Caching, now: number): void {
    const kept = this.#prefixesToStore(prompt, caching);
    const hit = this.#longestHit(prompt, caching, now);
    for (const prefix of hit ? [hit, ...kept] : kept) {
      const key = keyOf(prompt, prefix);
      const ttlMs = prefix.cacheForMs ?? kept.at(-1)?.cacheForMs ?? AUTOMATIC_TTL_MS;
      this.#expiries.set(key, Math.max(this.#expiries.get(key) ?? 0, now + ttlMs));
    }
    if (now - this.#sweptAt >= SWEEP_EVERY_MS) this.#sweep(now);
  }

  #prefixesToStore({ prefixes }: Prompt, caching: Caching): Prefix[] {
    return prefixes.filter(
      ({ tokens, cacheForMs }) => tokens >= this.#minTokens && (caching === 'automatic' || cacheForMs !== undefined),
    );
  }

  #longestHit(prompt: Prompt, caching: Caching, now: number): Prefix | undefined {
    let nextMark = Infinity;
    return prompt.prefixes.findLast((prefix, index) => {
      if (caching === 'automatic' || prefix.cacheForMs !== undefined) nextMark = index;
      return nextMark - index < LOOKBACK && (this.#expiries.get(keyOf(prompt, prefix)) ?? 0) > now;
    });
  }

  #sweep(now: number): void {
    this.#sweptAt = now;
    for (const [key, expiry] of this.#expiries) if (expiry <= now) this.#expiries.delete(key);
  }
}

const keyOf = ({ model }: Prompt, { digest }: Prefix): string => digest + model;
