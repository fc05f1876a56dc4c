import { PromptCache } from './cache.ts';
import { Ledger } from './ledger.ts';
import { Limiter } from './limiter.ts';
import { ThinkingValidator } from './thinking.ts';
import type { SimulatorOptions } from './types.ts';

/** What all the calls to one simulator share. */
export interface SimulatorState {
  options: SimulatorOptions;
  key: string;
  now: () => number;
  countTokens: (text: string) => number;
  cache: PromptCache;
  limiter: Limiter;
  ledger: Ledger;
  thinking: ThinkingValidator;
}

export function createState(options: SimulatorOptions): SimulatorState {
  const { bytesPerToken = 4 } = options;
  return {
    options,
    key: options.key ?? 'sk-simulated-not-a-real-key',
    // Unlike `Date.now`, this neither jumps nor rounds, and at benchmark rates a millisecond is many tokens.
    now: options.now ?? (() => performance.timeOrigin + performance.now()),
    countTokens: options.countTokens ?? ((text) => Math.ceil(Buffer.byteLength(text) / bytesPerToken)),
    cache: new PromptCache(options),
    limiter: new Limiter(options.limits ?? {}),
    ledger: new Ledger(),
    thinking: new ThinkingValidator(),
  };
}
