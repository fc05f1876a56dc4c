import { cacheRulesOf } from './cache-rules.ts';
import { ProblemError } from './problem.ts';
import { type Prefix, type Prompt, promptDigest } from './prompt.ts';
import type { Api, SimulatorOptions, Tokens } from './types.ts';

const MAX_BREAKPOINTS = 4;
/** How many blocks are tried, going back from each breakpoint. */
const LOOKBACK = 20;
const OPENAI_TTL_MS = 30 * 60_000;
/** An automatic cache matches in steps of 128 tokens, which is about this many characters. */
const STEP_LENGTH = 512;
const SWEEP_EVERY_MS = 60_000;

/** A prompt's prefixes that can be read. Those with a `cacheForMs` are also written. */
const PREFIXES_BY_MODE = {
  marked: ({ prefixes }: Prompt) => prefixes,
  implicit: implicitPrefixes,
  automatic: everyPrefix,
};

/** What one call reads from the cache and would write to it. */
export interface CacheUse {
  tokens: Tokens;
  /** Writes the call's prefixes, and renews the one that it read. Call it when the response begins. */
  store(): void;
}

export class PromptCache {
  readonly #expiries = new Map<string, number>();
  readonly #options: Pick<SimulatorOptions, 'promptCache' | 'minCacheTokens' | 'cacheTtlMs'>;
  #sweptAt = 0;

  constructor(options: SimulatorOptions) {
    this.#options = options;
  }

  /** Splits a prompt's tokens into cache reads, cache writes and plain input. Changes nothing, as the call may be throttled. */
  lookUp(api: Api, prompt: Prompt, now: number): CacheUse {
    const { mode, minTokens } = cacheRulesOf(api, prompt.model);
    const { promptCache = true, minCacheTokens = minTokens } = this.#options;
    if (mode === 'marked') checkMarks(prompt);
    const prefixes = promptCache ? PREFIXES_BY_MODE[mode](prompt) : [];
    const keyOf = ({ digest }: Prefix): string => `${digest} ${prompt.model} ${prompt.cacheKey ?? ''}`;

    let nextBreakpoint = Infinity;
    const hit = prefixes.findLast((prefix, index) => {
      if (prefix.cacheForMs !== undefined) nextBreakpoint = index;
      return nextBreakpoint - index < LOOKBACK && (this.#expiries.get(keyOf(prefix)) ?? 0) > now;
    });
    const kept = prefixes.filter(({ tokens, cacheForMs }) => cacheForMs !== undefined && tokens >= minCacheTokens);
    const read = hit?.tokens ?? 0;
    const written = mode === 'automatic' ? 0 : Math.max(0, (kept.at(-1)?.tokens ?? 0) - read);
    return {
      tokens: {
        input_tokens: prompt.tokens - read - written,
        cache_read_tokens: read,
        cache_write_tokens: written,
        output_tokens: 0,
      },
      store: () => {
        for (const prefix of hit ? [hit, ...kept] : kept) {
          // The lifetime runs from the start of the request.
          const expiry = now + (this.#options.cacheTtlMs ?? prefix.cacheForMs ?? kept.at(-1)?.cacheForMs ?? 0);
          this.#expiries.set(keyOf(prefix), Math.max(this.#expiries.get(keyOf(prefix)) ?? 0, expiry));
        }
        if (now - this.#sweptAt >= SWEEP_EVERY_MS) this.#sweep(now);
      },
    };
  }

  #sweep(now: number): void {
    this.#sweptAt = now;
    for (const [key, expiry] of this.#expiries) if (expiry <= now) this.#expiries.delete(key);
  }
}

function checkMarks({ prefixes }: Prompt): void {
  const marks = prefixes.filter(({ cacheForMs }) => cacheForMs !== undefined).length;
  if (marks <= MAX_BREAKPOINTS) return;
  const detail = `A maximum of ${MAX_BREAKPOINTS} blocks with cache_control may be provided. Found ${marks}.`;
  throw new ProblemError({ kind: 'malformed', at: 'body', detail });
}

/** The implicit breakpoint takes one of the four places, and the latest explicit ones take the rest. */
function implicitPrefixes({ prefixes, blocks }: Prompt): Prefix[] {
  const breakpoints = blocks.filter((block) => block.isBreakpoint || block === blocks.at(-1)).slice(-MAX_BREAKPOINTS);
  return prefixes.map((prefix, i) => ({
    ...prefix,
    cacheForMs: breakpoints.some((block) => block === blocks[i]) ? OPENAI_TTL_MS : undefined,
  }));
}

function everyPrefix({ prefixes, blocks }: Prompt): Prefix[] {
  return prefixes.flatMap((end, i) => {
    const { text = '', role = '' } = blocks[i] ?? {};
    const start = prefixes[i - 1] ?? { digest: '', tokens: 0 };
    const inside: Prefix[] = [];
    for (let length = STEP_LENGTH, { digest } = start; length < text.length; length += STEP_LENGTH) {
      digest = promptDigest(digest, role, text.slice(length - STEP_LENGTH, length));
      const tokens = start.tokens + Math.floor(((end.tokens - start.tokens) * length) / text.length);
      inside.push({ digest, tokens, cacheForMs: OPENAI_TTL_MS });
    }
    return [...inside, { ...end, cacheForMs: OPENAI_TTL_MS }];
  });
}
