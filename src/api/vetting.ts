import { networkFault } from '../config/agents.ts';
import type { Config } from '../config/config.ts';
import { ownLoginFault } from '../config/own-login.ts';
import { HOW_TO_ADD_A_PROVIDER } from '../config/providers.ts';
import { modelFacts, unpricedMessage } from '../gate/prices.ts';
import type { Fault } from '../jobs/faults.ts';
import { laneOf, type Route, routesOf } from '../jobs/routes.ts';
import { faultIn } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';

const listOf = (names: Iterable<string>): string => [...names].join(', ');

/** Each input is written like an entry of a scope. */
const setupInputFaults = (inputs: string[] = []): Fault[] =>
  inputs.flatMap((input, i) => {
    const detail = faultIn([input]);
    return detail ? [{ path: ['setup_inputs', i], detail }] : [];
  });

/** Checks jobs against the configuration. It remembers each model's verdict, so use one for a whole batch. */
export class Vetting {
  readonly #config: Config;
  readonly #priced = new Map<string, boolean>();

  constructor(config: Config) {
    this.#config = config;
  }

  /** `underUsdBudget`: its batch or the day has a budget in dollars. */
  faultsOf(spec: Partial<JobSpec>, underUsdBudget: boolean): Fault[] {
    const faults = [this.#agentFault(spec), this.#routeFault(spec)].filter((fault) => fault !== undefined);
    if (spec.prompt === undefined)
      faults.push({ path: ['prompt'], detail: 'Give a `prompt` that says what the agent should do' });
    const badScope = spec.scope && faultIn(spec.scope);
    if (badScope) faults.push({ path: ['scope'], detail: badScope });
    faults.push(...setupInputFaults(spec.setup_inputs));
    if (spec.setup_inputs?.length && !spec.setup)
      faults.push({
        path: ['setup_inputs'],
        detail: '`setup_inputs` needs a `setup` command. Give one, or leave it out',
      });
    if (faults.length > 0) return faults;

    const whole = spec as JobSpec;
    const fallbackFaults = this.#fallbackFaults(whole);
    if (fallbackFaults.length > 0 || (!underUsdBudget && whole.budget_usd === undefined)) return fallbackFaults;
    return this.unpriced(routesOf(whole)).map((detail) => ({
      path: [whole.budget_usd === undefined ? 'model' : 'budget_usd'],
      detail,
    }));
  }

  /** What can be told about changes to jobs before it is known which jobs they are. */
  overrideFaults({ agent, provider, scope, setup_inputs }: Partial<JobSpec>): Fault[] {
    const badScope = scope && faultIn(scope);
    return [
      agent === undefined ? undefined : this.#agentFault({ agent }),
      provider === undefined ? undefined : this.#routeFault({ provider, model: '' }),
      badScope ? { path: ['scope'], detail: badScope } : undefined,
      ...setupInputFaults(setup_inputs),
    ].filter((fault) => fault !== undefined);
  }

  /** A message for each route that a budget in dollars could not cover. */
  unpriced(routes: Route[]): string[] {
    return routes
      .filter((route) => !this.#isPriced(route))
      .map(({ provider, model }) => unpricedMessage(provider, model));
  }

  #agentFault(spec: Partial<JobSpec>): Fault | undefined {
    const { agent = '' } = spec;
    const { agents, sandbox } = this.#config;
    const profile = agents.get(agent);
    const detail = profile
      ? networkFault(profile, sandbox.network)
      : `There is no agent "${agent}". Known agents: ${listOf(agents.keys())}`;
    return detail ? { path: ['agent'], detail } : profile && ownLoginFault(spec, profile);
  }

  #routeFault({ provider, model }: Partial<Route>): Fault | undefined {
    const { providers } = this.#config;
    if (providers.size === 0)
      return { path: ['provider'], detail: `No provider is configured. ${HOW_TO_ADD_A_PROVIDER}` };
    if (provider === undefined || !providers.has(provider)) {
      const fault =
        provider === undefined
          ? 'Name a `provider`, or set defaults.provider in sluice.toml'
          : `There is no provider "${provider}"`;
      return { path: ['provider'], detail: `${fault}. Known providers: ${listOf(providers.keys())}` };
    }
    if (model !== undefined) return undefined;
    return {
      path: ['model'],
      detail: 'Name a `model`, or set a default with SLUICE_MODEL or defaults.model in sluice.toml',
    };
  }

  #fallbackFaults({ provider, fallback = [] }: JobSpec): Fault[] {
    const apiOf = (name: string): string | undefined => this.#config.providers.get(name)?.api;
    return fallback.flatMap((route, i) => {
      const otherApi = `A conversation can move only to a provider with the same api, "${apiOf(provider)}", and "${route.provider}" has "${apiOf(route.provider)}"`;
      const detail =
        this.#routeFault(route)?.detail ?? (apiOf(route.provider) === apiOf(provider) ? undefined : otherApi);
      return detail ? [{ path: ['fallback', i, 'provider'], detail }] : [];
    });
  }

  #isPriced(route: Route): boolean {
    const provider = this.#config.providers.get(route.provider);
    const isPriced =
      this.#priced.get(laneOf(route)) ?? (!provider || modelFacts(provider, route.model).tiers.length > 0);
    this.#priced.set(laneOf(route), isPriced);
    return isPriced;
  }
}
