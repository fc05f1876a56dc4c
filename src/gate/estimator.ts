import type { Size } from '../jobs/encoded.ts';
import { USUAL_OUTPUT_TOKENS } from '../jobs/output-cap.ts';
import { promptTokens, type Tokens } from '../jobs/usage.ts';

/** The size of a request, as far as it can be known before the provider counts it. */
export interface Weight {
  /** The tokens of the request before it in the same conversation, as reported, or 0. */
  knownTokens: number;
  /** Whether that request should still be in the provider's cache. */
  warm: boolean;
  /** The rest of the text: its characters, and the further bytes that those beyond ASCII take. */
  characters: number;
  wideBytes: number;
}

export function weigh({ characters, bytes }: Size, knownTokens: number, warm: boolean): Weight {
  return { knownTokens, warm, characters, wideBytes: bytes - characters };
}

/** What each sample keeps of the past. Lower follows a change sooner, and higher is steadier. */
const MEMORY = 0.95;

class Average {
  #sum = 0;
  #count = 0;

  add(sample: number): void {
    this.#sum = this.#sum * MEMORY + sample;
    this.#count = this.#count * MEMORY + 1;
  }

  get value(): number | undefined {
    return this.#count > 0 ? this.#sum / this.#count : undefined;
  }
}

/**
 * Fits tokens = a × characters + b × wide bytes, by least squares with fading memory. Two terms let English, code and
 * Chinese share a model. Until it has seen a kind of text it assumes the worst, a token for every byte.
 */
class TokenRate {
  #sums = { cc: 0, cw: 0, ww: 0, ct: 0, wt: 0 };
  #a = 1;
  #b = 1;

  add({ characters: c, wideBytes: w }: Weight, tokens: number): void {
    const fade = (sum: number, product: number): number => sum * MEMORY + product / (c + w);
    const { cc, cw, ww, ct, wt } = this.#sums;
    const s = {
      cc: fade(cc, c * c),
      cw: fade(cw, c * w),
      ww: fade(ww, w * w),
      ct: fade(ct, c * tokens),
      wt: fade(wt, w * tokens),
    };
    this.#sums = s;
    // Each 1 is that assumption, with the weight of a single byte.
    const determinant = (s.cc + 1) * (s.ww + 1) - s.cw ** 2;
    this.#a = ((s.ct + 1) * (s.ww + 1) - (s.wt + 1) * s.cw) / determinant;
    this.#b = ((s.wt + 1) * (s.cc + 1) - (s.ct + 1) * s.cw) / determinant;
  }

  tokensIn({ characters, wideBytes }: Weight): number {
    // No tokenizer is thriftier than this, but a fit made on one kind of text can say so of another.
    return Math.max(this.#a * characters + this.#b * wideBytes, characters / 16);
  }
}

/** Learns from each settlement what the next call to the same model will use. */
export class Estimator {
  readonly #rate = new TokenRate();
  /** The share of the known prefix that comes from the cache, and the share of a whole request that has none. */
  readonly #cached = { warm: new Average(), cold: new Average() };
  readonly #output = new Average();
  readonly #prompt = new Average();

  promptTokens(weight: Weight): number {
    return Math.ceil(weight.knownTokens + this.#rate.tokensIn(weight));
  }

  uncachedTokens(weight: Weight): number {
    const prompt = this.promptTokens(weight);
    if (weight.knownTokens === 0) return Math.ceil(prompt * (1 - (this.#cached.cold.value ?? 0)));
    return Math.ceil(prompt - (weight.warm ? weight.knownTokens * (this.#cached.warm.value ?? 0) : 0));
  }

  outputTokens(cap: number): number {
    return Math.min(cap, Math.ceil(this.#output.value ?? USUAL_OUTPUT_TOKENS));
  }

  /** A call's size beside the usual one, for a limit that might count either calls or tokens. */
  relativeSize(weight: Weight): number {
    const usual = this.#prompt.value;
    return usual ? (1 + this.promptTokens(weight) / usual) / 2 : 1;
  }

  learn(weight: Weight, tokens: Tokens): void {
    const prompt = promptTokens(tokens);
    if (prompt === 0) return;
    if (prompt > weight.knownTokens) this.#rate.add(weight, prompt - weight.knownTokens);
    if (weight.knownTokens === 0) this.#cached.cold.add(tokens.cache_read_tokens / prompt);
    else if (weight.warm) this.#cached.warm.add(Math.min(1, tokens.cache_read_tokens / weight.knownTokens));
    this.#output.add(tokens.output_tokens);
    this.#prompt.add(prompt);
  }
}
