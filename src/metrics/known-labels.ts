import type { Config } from '../config/config.ts';
import type { FailureClass } from '../providers/types.ts';

/** The label that the Lua scripts use for further models once the limit on model labels is reached. */
const OTHER_MODELS = 'other';

/** A record, so that the compiler reports a missing failure class. */
const OUTCOMES_BY_NAME: Record<FailureClass | 'ok' | 'cancelled' | 'lost', true> = {
  ok: true,
  cancelled: true,
  lost: true,
  quota: true,
  auth: true,
  forbidden: true,
  rate: true,
  ramp: true,
  overloaded: true,
  no_capacity: true,
  never_fits: true,
  output_cap: true,
  context: true,
  too_large: true,
  model: true,
  refused: true,
  bad_history: true,
  invalid: true,
  transient: true,
};
export const CALL_OUTCOMES: string[] = Object.keys(OUTCOMES_BY_NAME);

export type KnownRoute = [provider: string, model: string];

/**
 * The routes that the configuration names. A provider with no models still gets series, so that its panels have data.
 */
export function knownRoutes({ providers, defaults, agents }: Config): KnownRoute[] {
  const choices = [defaults, ...agents.values()].map(({ provider = defaults.provider, model }) => ({
    provider,
    model: model === undefined || model === 'inherit' ? defaults.model : model,
  }));
  return [...providers].flatMap(([name, { models }]) => {
    const chosen = choices.flatMap(({ provider, model }) => (provider === name && model ? model : []));
    const named = [...new Set([...Object.keys(models), ...chosen])];
    return (named.length > 0 ? named : [OTHER_MODELS]).map((model): KnownRoute => [name, model]);
  });
}
