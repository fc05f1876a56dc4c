import { resolveProviders } from '../config/providers.ts';
import { providerSchema } from '../config/schema.ts';
import { costOf, type ModelMetadata, modelMetadata, tierFor } from '../gate/prices.ts';
import type { Call } from './calls.ts';

/** A write to the one-hour cache costs this many times the input price. */
const HOUR_WRITE_FACTOR = 2;

/** Returns a function that gives a call's list price in billionths of a dollar, or undefined for an unknown model. */
export function listPricer(): (call: Call) => number | undefined {
  const [anthropic] = resolveProviders({ anthropic: providerSchema.parse({ api: 'anthropic' }) }, {}).values();
  const models = new Map<string, ModelMetadata | undefined>();
  return (call) => {
    if (!models.has(call.model)) models.set(call.model, anthropic && modelMetadata(anthropic, call.model));
    const model = models.get(call.model);
    const tier = model && tierFor(model.tiers, call);
    if (!model || !tier) return undefined;
    return (costOf(model, call) ?? 0) + call.hourWriteTokens * (HOUR_WRITE_FACTOR * tier.input - tier.cacheWrite);
  };
}
