import { NO_TOKENS, promptTokens, type Tokens } from '../jobs/usage.ts';
import type { CallSavings } from '../store/views/savings.ts';
import { costOf, type ModelMetadata, type ServiceInfo } from './prices.ts';

/** The prices of a call's own model, and of the last model of its job's `escalate`, if it has one. */
interface Models {
  own: ModelMetadata;
  baseline: ModelMetadata | undefined;
}

/** Compares a call, at list prices, with the same call without the cache, and with the same call on the baseline model. */
export function savingsOf({ own, baseline }: Models, tokens: Tokens, service: ServiceInfo = {}): CallSavings {
  const cost = costOf(own, tokens, service);
  const savings: CallSavings = {};

  const cached = tokens.cache_read_tokens + tokens.cache_write_tokens;
  const withoutCache = { ...NO_TOKENS, input_tokens: promptTokens(tokens), output_tokens: tokens.output_tokens };
  const uncachedCost = cached > 0 && own.hasCachePrice ? costOf(own, withoutCache, service) : undefined;
  if (cost !== undefined && uncachedCost !== undefined)
    savings.caching = { tokens: cached, nano_usd: uncachedCost - cost };

  if (baseline) {
    const baselineCost = costOf(baseline, tokens, service);
    const isPriced = cost !== undefined && baselineCost !== undefined;
    savings.escalation = isPriced ? { baseline_nano_usd: baselineCost, nano_usd: baselineCost - cost } : {};
  }
  return savings;
}
