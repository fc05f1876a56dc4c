import { DEFAULT_AGENT, isToolAllowed } from '../config/agents.ts';
import type { Config } from '../config/config.ts';
import type { AgentProfile } from '../config/schema.ts';
import { omitUndefined } from '../jobs/collections.ts';
import { attemptsToEscalate, checkDefaults } from '../jobs/expectations.ts';
import { overlay, settingsIn } from '../jobs/fields/settings.ts';
import { newId } from '../jobs/ids.ts';
import { capFields } from '../jobs/output-cap.ts';
import type { JobFields, JobInput, JobSpec } from '../jobs/submission.ts';
import { ValidationError, type ValidationIssue } from '../jobs/validation.ts';
import type { NewJob } from '../store/jobs/new-jobs.ts';
import { InvalidTarget } from '../workspace/errors.ts';
import type { Target, Tree, Workspaces } from '../workspace/types.ts';
import { JobValidator } from './job-validator.ts';

const WRITING_TOOLS = ['write_file', 'edit_file', 'bash', 'task'];

/** Applies defaults to the jobs of one submission and validates them. It caches git lookups for the submission. */
export class Planner {
  readonly #config: Config;
  readonly #workspaces: Workspaces;
  readonly #validator: JobValidator;
  readonly #hasDailyUsdBudget: boolean;
  readonly #targets = new Map<string, Promise<Target>>();
  readonly #trees = new Map<Target, Promise<Tree>>();
  readonly #agentDefaults = new Map<string, JobFields>();

  constructor(config: Config, workspaces: Workspaces, hasDailyUsdBudget: boolean) {
    this.#config = config;
    this.#workspaces = workspaces;
    this.#validator = new JobValidator(config);
    this.#hasDailyUsdBudget = hasDailyUsdBudget;
  }

  /** Plans a job that is not part of a batch. Throws `ValidationError`. */
  async job(input: JobInput): Promise<NewJob> {
    const id = newId('job');
    const { spec, issues } = await this.resolve(input, id, false);
    if (issues.length > 0) throw new ValidationError(issues);
    // With no other job to compare, its shared prefix is looked for when it starts.
    return { id, spec: { ...spec, shared_prefix_lengths: [] } };
  }

  /**
   * `ownerId` is the batch or job id that names the default branch. The spec is complete only if there are no issues.
   */
  async resolve(
    input: JobFields,
    ownerId: string,
    underUsdBudget: boolean,
  ): Promise<{ spec: JobSpec; issues: ValidationIssue[] }> {
    const agent = input.agent ?? DEFAULT_AGENT;
    const fields = { priority: 0, ...overlay(this.#defaultsFor(agent), omitUndefined(input)), agent };
    Object.assign(fields, capFields(fields.max_output_tokens, fields.effort));
    Object.assign(fields, checkDefaults(fields, isBuiltInWriter(this.#config.agents.get(agent))));
    if (input.escalate && input.max_attempts === undefined) fields.max_attempts = attemptsToEscalate(fields);
    const issues = this.#validator.issuesOf(fields, underUsdBudget || this.#hasDailyUsdBudget);
    const { target, issue } = await this.target(fields, ownerId);
    return { spec: { ...fields, ...target } as JobSpec, issues: issue ? [...issues, issue] : issues };
  }

  /** Resolves a job's repository, base and branch. A job in a scratch folder has neither a target nor an issue. */
  async target(
    { repo, base, branch }: JobFields,
    ownerId: string,
  ): Promise<{ target?: Target; issue?: ValidationIssue }> {
    if (repo === undefined) {
      const field = base !== undefined ? 'base' : branch !== undefined ? 'branch' : undefined;
      return {
        issue: field && {
          path: [field],
          detail: `\`${field}\` needs a \`repo\`. Give one, or leave it out`,
        },
      };
    }
    const request = { repo, base, branch: branch ?? `sluice/${ownerId}` };
    try {
      return {
        target: await cached(this.#targets, JSON.stringify(request), () => this.#workspaces.resolve(request)),
      };
    } catch (error) {
      if (!(error instanceof InvalidTarget)) throw error;
      return { issue: { path: [error.field], detail: error.message } };
    }
  }

  treeOf(target: Target): Promise<Tree> {
    return cached(this.#trees, target, () => this.#workspaces.readTree(target));
  }

  /** The configured defaults, overridden by the agent's settings. */
  #defaultsFor(agent: string): JobFields {
    const { defaults, agents } = this.#config;
    return cached(this.#agentDefaults, agent, () => overlay(defaults, settingsIn(agents.get(agent) ?? {})));
  }
}

export const isBuiltInWriter = (profile: AgentProfile = {}): boolean =>
  (profile.runner ?? 'builtin') === 'builtin' && WRITING_TOOLS.some((tool) => isToolAllowed(profile, tool));

function cached<Key, Value>(cache: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}
