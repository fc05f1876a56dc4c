import type { Size } from '../jobs/conversation/encoded.ts';
import { USUAL_OUTPUT_TOKENS } from '../jobs/output-cap.ts';
import { promptTokens, type Tokens } from '../jobs/usage.ts';

/** The size of a request, as far as it can be known before the provider counts it. */
export interface RequestSize {
  /** The reported prompt tokens of the previous request in the same conversation, or 0. */
  knownTokens: number;
  /** Whether that request should still be in the provider's cache. */
  warm: boolean;
  /** Redis tracks the cache of its shared prefixes for all workers, so the estimate leaves that cache out. */
  hasSharedPrefix?: boolean;
  /** The rest of the text: its characters, and the extra bytes that non-ASCII characters take. */
  characters: number;
  wideBytes: number;
}

export function requestSizeOf({ characters, bytes }: Size, knownTokens: number, warm: boolean): RequestSize {
  return { knownTokens, warm, characters, wideBytes: bytes - characters };
}

/** The weight that past samples keep at each new one. Lower adapts sooner, and higher is steadier. */
const DECAY = 0.95;

class MovingAverage {
  #sum = 0;
  #count = 0;

  add(sample: number): void {
    this.#sum = this.#sum * DECAY + sample;
    this.#count = this.#count * DECAY + 1;
  }

  get value(): number | undefined {
    return this.#count > 0 ? this.#sum / this.#count : undefined;
  }
}

/**
 * Fits tokens = a × characters + b × wide bytes, by exponentially weighted least squares. Two terms let one fit cover
 * English, code and Chinese. Until it has seen a kind of text, it assumes the worst case of one token per byte.
 */
class TokenRate {
  #sums = { cc: 0, cw: 0, ww: 0, ct: 0, wt: 0 };
  #a = 1;
  #b = 1;

  add({ characters: c, wideBytes: w }: RequestSize, tokens: number): void {
    const decay = (sum: number, product: number): number => sum * DECAY + product / (c + w);
    const { cc, cw, ww, ct, wt } = this.#sums;
    const s = {
      cc: decay(cc, c * c),
      cw: decay(cw, c * w),
      ww: decay(ww, w * w),
      ct: decay(ct, c * tokens),
      wt: decay(wt, w * tokens),
    };
    this.#sums = s;
    // Each `+ 1` is the prior of one token per byte, with the weight of a single byte.
    const determinant = (s.cc + 1) * (s.ww + 1) - s.cw ** 2;
    this.#a = ((s.ct + 1) * (s.ww + 1) - (s.wt + 1) * s.cw) / determinant;
    this.#b = ((s.wt + 1) * (s.cc + 1) - (s.ct + 1) * s.cw) / determinant;
  }

  tokensIn({ characters, wideBytes }: RequestSize): number {
    // No tokenizer averages over 16 characters per token, but a fit on one kind of text can predict that for another.
    return Math.max(this.#a * characters + this.#b * wideBytes, characters / 16);
  }
}

/** Estimates the tokens of the next call to one model, from the usage that earlier calls reported. */
export class Estimator {
  readonly #rate = new TokenRate();
  /** The cached share of a known prefix (warm), and of a whole request that has no known prefix (cold). */
  readonly #cached = { warm: new MovingAverage(), cold: new MovingAverage() };
  readonly #output = new MovingAverage();
  readonly #prompt = new MovingAverage();

  promptTokens(size: RequestSize): number {
    return Math.ceil(size.knownTokens + this.#rate.tokensIn(size));
  }

  uncachedTokens(size: RequestSize): number {
    const prompt = this.promptTokens(size);
    if (size.hasSharedPrefix) return prompt;
    if (size.knownTokens === 0) return Math.ceil(prompt * (1 - (this.#cached.cold.value ?? 0)));
    return Math.ceil(prompt - (size.warm ? size.knownTokens * (this.#cached.warm.value ?? 0) : 0));
  }

  outputTokens(cap: number): number {
    return Math.min(cap, Math.ceil(this.#output.value ?? USUAL_OUTPUT_TOKENS));
  }

  /** A call's size relative to the average, for pacing under an unknown limit that may count calls or tokens. */
  relativeSize(size: RequestSize): number {
    const usual = this.#prompt.value;
    return usual ? (1 + this.promptTokens(size) / usual) / 2 : 1;
  }

  learn(size: RequestSize, tokens: Tokens): void {
    const prompt = promptTokens(tokens);
    if (prompt === 0) return;
    if (prompt > size.knownTokens) this.#rate.add(size, prompt - size.knownTokens);
    if (size.knownTokens === 0 && !size.hasSharedPrefix) this.#cached.cold.add(tokens.cache_read_tokens / prompt);
    else if (size.warm) this.#cached.warm.add(Math.min(1, tokens.cache_read_tokens / size.knownTokens));
    this.#output.add(tokens.output_tokens);
    this.#prompt.add(prompt);
  }
}
