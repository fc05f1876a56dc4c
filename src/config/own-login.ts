import type { JobSpec } from '../jobs/submission.ts';
import type { ValidationIssue } from '../jobs/validation.ts';
import type { Provider } from './providers.ts';
import { type AgentProfile, providerSchema } from './schema.ts';

/** The placeholder provider of agents with `auth = "own-login"`. Sluice never calls it, and only tracks its usage. */
export const OWN_LOGIN = 'own-login';

/** A request here is one start of Claude Code. One a second limits load, and lets the first start warm the cache. */
const START_RATE_LIMIT = { requests_per_minute: 60, burst_seconds: 1 };

/** Refuses a job that would use this provider without the login, because one failed login parks all of its jobs. */
export function ownLoginIssue(spec: Partial<JobSpec>, profile: AgentProfile): ValidationIssue | undefined {
  if (profile.auth !== 'own-login') {
    const path = spec.provider === OWN_LOGIN ? 'provider' : 'fallback';
    const isNamed = [spec, ...(spec.fallback ?? [])].some(({ provider }) => provider === OWN_LOGIN);
    const detail = `"${OWN_LOGIN}" is only for agents with auth = "own-login". Name another provider`;
    return isNamed ? { path: [path], detail } : undefined;
  }
  const name = ['HOME', 'CLAUDE_CONFIG_DIR'].find((variable) => spec.env?.[variable] !== undefined);
  return name
    ? { path: ['env', name], detail: "This variable would hide your login. Set it in the worker's environment" }
    : undefined;
}

/** Adds the provider and assigns it to each own-login agent. A `[providers.own-login]` table sets its limits. */
export function addOwnLogin(
  providers: Map<string, Provider>,
  agents: Map<string, AgentProfile>,
  defaults: { provider?: string; model?: string },
): void {
  const defaultProvider = providers.get(defaults.provider ?? '');
  for (const [name, profile] of agents) {
    if (profile.auth !== 'own-login') continue;
    const model = profile.model && profile.model !== 'inherit' ? profile.model : (defaults.model ?? 'default');
    agents.set(name, { ...profile, provider: OWN_LOGIN, model });
    const table =
      providers.get(OWN_LOGIN) ??
      providerSchema.parse({ api: 'anthropic', probe_seconds: defaultProvider?.probe_seconds });
    providers.set(OWN_LOGIN, {
      ...START_RATE_LIMIT,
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
