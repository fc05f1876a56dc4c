import type { JobSpec } from '../jobs/submission.ts';
import type { ValidationIssue } from '../jobs/validation.ts';
import type { Provider } from './providers.ts';
import { type AgentProfile, providerSchema } from './schema.ts';

/** The stand-in provider of every agent with `auth = "own-login"`. Sluice never calls it: it only keeps its books. */
export const OWN_LOGIN = 'own-login';

/** Its "requests" are starts of the program. One a second spares the machine, and lets the first warm the cache. */
const STARTS = { requests_per_minute: 60, burst_seconds: 1 };

/** One job that fails to log in parks all the others, so none may reach that provider without the login. */
export function ownLoginIssue(spec: Partial<JobSpec>, profile: AgentProfile): ValidationIssue | undefined {
  if (profile.auth !== 'own-login') {
    const path = spec.provider === OWN_LOGIN ? 'provider' : 'fallback';
    const isNamed = [spec, ...(spec.fallback ?? [])].some(({ provider }) => provider === OWN_LOGIN);
    const detail = `"${OWN_LOGIN}" is only for agents with auth = "own-login". Name another provider`;
    return isNamed ? { path: [path], detail } : undefined;
  }
  const name = ['HOME', 'CLAUDE_CONFIG_DIR'].find((variable) => spec.env?.[variable] !== undefined);
  return name
    ? { path: ['env', name], detail: "It would hide your login. Set it in the worker's environment" }
    : undefined;
}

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
      secretHeaders: {},
    });
  }
}
