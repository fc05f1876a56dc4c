import { networkIssue } from '../config/agents.ts';
import type { Config } from '../config/config.ts';
import { OWN_LOGIN, ownLoginIssue } from '../config/own-login.ts';
import { HOW_TO_ADD_A_PROVIDER } from '../config/providers.ts';
import { modelMetadata, unpricedMessage } from '../gate/prices.ts';
import { isReadOnly } from '../jobs/expectations.ts';
import { escalated } from '../jobs/model-choice.ts';
import { type Route, routeKey, routesIn } from '../jobs/routes.ts';
import { scopeIssue } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';
import type { ValidationIssue } from '../jobs/validation.ts';

const joinNames = (names: Iterable<string>): string => [...names].join(', ');

/** A setup input has the same syntax as a scope entry. */
const setupInputIssues = (inputs: string[] = []): ValidationIssue[] =>
  inputs.flatMap((input, i) => {
    const detail = scopeIssue([input]);
    return detail ? [{ path: ['setup_inputs', i], detail }] : [];
  });

/** Validates jobs against the configuration. It caches price lookups, so use one instance for a whole batch. */
export class JobValidator {
  readonly #config: Config;
  readonly #priced = new Map<string, boolean>();

  constructor(config: Config) {
    this.#config = config;
  }

  /** `underUsdBudget` says whether a batch budget or a daily budget in dollars applies to the job. */
  issuesOf(spec: Partial<JobSpec>, underUsdBudget: boolean): ValidationIssue[] {
    const issues = [this.#agentIssue(spec), this.#routeIssue(spec)].filter((issue) => issue !== undefined);
    if (spec.prompt === undefined)
      issues.push({ path: ['prompt'], detail: 'Give a `prompt` that says what the agent should do' });
    const badScope = spec.scope && scopeIssue(spec.scope);
    if (badScope) issues.push({ path: ['scope'], detail: badScope });
    issues.push(...setupInputIssues(spec.setup_inputs));
    if (spec.setup_inputs?.length && !spec.setup)
      issues.push({
        path: ['setup_inputs'],
        detail: '`setup_inputs` needs a `setup` command. Give one, or leave it out',
      });
    if (spec.changes === 'required' && isReadOnly(spec))
      issues.push({
        path: ['changes'],
        detail: 'A job with a read-only scope cannot change a file. Widen its `scope`, or leave `changes` out',
      });
    if (issues.length > 0) return issues;

    const complete = spec as JobSpec;
    const modelIssues = [...this.#fallbackIssues(complete), ...this.#modelChoiceIssues(complete)];
    if (modelIssues.length > 0 || (!underUsdBudget && complete.budget_usd === undefined)) return modelIssues;
    return this.unpriced(routesIn([complete])).map((detail) => ({
      path: [complete.budget_usd === undefined ? 'model' : 'budget_usd'],
      detail,
    }));
  }

  /** Validates a retry's overrides as far as is possible without knowing which jobs they will apply to. */
  overrideIssues({ agent, provider, scope, setup_inputs }: Partial<JobSpec>): ValidationIssue[] {
    const badScope = scope && scopeIssue(scope);
    return [
      agent === undefined ? undefined : this.#agentIssue({ agent }),
      provider === undefined ? undefined : this.#routeIssue({ provider, model: '' }),
      badScope ? { path: ['scope'], detail: badScope } : undefined,
      ...setupInputIssues(setup_inputs),
    ].filter((issue) => issue !== undefined);
  }

  /** Returns a message for each route that has no price, since a budget in dollars cannot cover it. */
  unpriced(routes: Route[]): string[] {
    return routes
      .filter((route) => !this.#isPriced(route))
      .map(({ provider, model }) => unpricedMessage(provider, model));
  }

  #agentIssue(spec: Partial<JobSpec>): ValidationIssue | undefined {
    const { agent = '' } = spec;
    const { agents, sandbox } = this.#config;
    const profile = agents.get(agent);
    const detail = profile
      ? networkIssue(profile, sandbox.network)
      : `There is no agent "${agent}". Known agents: ${joinNames(agents.keys())}`;
    return detail ? { path: ['agent'], detail } : profile && ownLoginIssue(spec, profile);
  }

  #routeIssue({ provider, model }: Partial<Route>): ValidationIssue | undefined {
    const { providers } = this.#config;
    if (providers.size === 0)
      return { path: ['provider'], detail: `No provider is configured. ${HOW_TO_ADD_A_PROVIDER}` };
    if (provider === undefined || !providers.has(provider)) {
      const issue =
        provider === undefined
          ? 'Name a `provider`, or set defaults.provider in sluice.toml'
          : `There is no provider "${provider}"`;
      return { path: ['provider'], detail: `${issue}. Known providers: ${joinNames(providers.keys())}` };
    }
    if (model !== undefined) return undefined;
    return {
      path: ['model'],
      detail: 'Name a `model`, or set a default with SLUICE_MODEL or defaults.model in sluice.toml',
    };
  }

  #fallbackIssues({ provider, fallback = [] }: JobSpec): ValidationIssue[] {
    const apiOf = (name: string): string | undefined => this.#config.providers.get(name)?.api;
    return fallback.flatMap((route, i) => {
      const otherApi = `A conversation can move only to a provider with the same api, "${apiOf(provider)}", and "${route.provider}" has "${apiOf(route.provider)}"`;
      const detail =
        this.#routeIssue(route)?.detail ?? (apiOf(route.provider) === apiOf(provider) ? undefined : otherApi);
      return detail ? [{ path: ['fallback', i, 'provider'], detail }] : [];
    });
  }

  /** Validates the models that `escalate` and `review` choose. */
  #modelChoiceIssues(spec: JobSpec): ValidationIssue[] {
    const { escalate = [], review } = spec;
    const isOwnLogin = spec.provider === OWN_LOGIN;
    const issueOf = (choice: Partial<Route>, from: JobSpec, needsOwnLogin: boolean): string | undefined => {
      const { provider = from.provider, model } = choice;
      if (provider !== from.provider && model === undefined) return `Name a \`model\` of the provider "${provider}"`;
      if ((provider === OWN_LOGIN) === needsOwnLogin) return this.#routeIssue({ provider, model: '' })?.detail;
      return needsOwnLogin
        ? `An agent with auth = "own-login" cannot move to another provider. Give only a \`model\` or an \`effort\``
        : `"${OWN_LOGIN}" is only for agents with auth = "own-login". Name another \`provider\`, and its \`model\``;
    };
    const issues = escalate.map((choice, i) => ({
      path: ['escalate', i],
      detail: issueOf(choice, escalated(spec, i), isOwnLogin),
    }));
    if (review) issues.push({ path: ['review'], detail: issueOf(review === true ? {} : review, spec, false) });
    return issues.filter((issue): issue is typeof issue & { detail: string } => issue.detail !== undefined);
  }

  #isPriced(route: Route): boolean {
    const provider = this.#config.providers.get(route.provider);
    const isPriced =
      this.#priced.get(routeKey(route)) ?? (!provider || modelMetadata(provider, route.model).tiers.length > 0);
    this.#priced.set(routeKey(route), isPriced);
    return isPriced;
  }
}
