import type { Provider } from './providers.ts';
import { type AgentProfile, providerSchema } from './schema.ts';

/** The stand-in provider of every agent with `auth = "own-login"`. Sluice never calls it: it only keeps its books. */
export const OWN_LOGIN = 'own-login';

/** Its "requests" are starts of the program. One a second spares the machine, and lets the first warm the cache. */
const STARTS = { requests_per_minute: 60, burst_seconds: 1 };

/** Adds that provider if any agent needs it, and makes it theirs. A table of its name in the file sets its limits. */
export function addOwnLogin(
  providers: Map<string, Provider>,
  agents: Map<string, AgentProfile>,
  defaults: { provider?: string; model?: string },
): void {
  const usual = providers.get(defaults.provider ?? '');
  for (const [name, profile] of agents) {
    if (profile.auth !== 'own-login') continue;
    const model = profile.model && profile.model !== 'inherit' ? profile.model : (defaults.model ?? 'default');
    agents.set(name, { ...profile, provider: OWN_LOGIN, model });
    const table =
      providers.get(OWN_LOGIN) ?? providerSchema.parse({ api: 'anthropic', probe_seconds: usual?.probe_seconds });
    providers.set(OWN_LOGIN, {
      ...STARTS,
      ...table,
      name: OWN_LOGIN,
      base_url: 'https://api.anthropic.com',
      api_key_env: undefined,
      key: undefined,
      bearer: false,
    });
  }
}
