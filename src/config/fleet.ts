import { type FleetLimits, type Rates, ratesSchema } from '../jobs/rates.ts';
import type { Config } from './config.ts';

const ratesIn = (table: Rates): Rates => ratesSchema.strip().parse(table);

/** The part of the configuration that must be the same for every worker. It holds no secret. */
export function fleetLimitsOf(config: Config): FleetLimits {
  const providers = [...config.providers].map(([name, provider]) => {
    const models = Object.entries(provider.models)
      .map(([model, table]) => [model, ratesIn(table)] as const)
      .filter(([, rates]) => Object.keys(rates).length > 0);
    return [name, { ...ratesIn(provider), ...(models.length > 0 && { models: Object.fromEntries(models) }) }] as const;
  });
  return {
    max_concurrent: config.max_concurrent,
    paused: false,
    daily_budget_usd: config.daily_budget_usd,
    daily_budget_tokens: config.daily_budget_tokens,
    providers: Object.fromEntries(providers),
  };
}
