import { DEFAULT_AGENT } from '../config/agents.ts';
import type { Config } from '../config/config.ts';
import { newId } from '../jobs/ids.ts';
import { capFields } from '../jobs/output-cap.ts';
import { overlay, settingsIn } from '../jobs/settings.ts';
import type { JobFields, JobInput, JobSpec } from '../jobs/submission.ts';
import { ValidationError, type ValidationIssue } from '../jobs/validation.ts';
import type { NewJob } from '../store/jobs/new-jobs.ts';
import { InvalidTarget } from '../workspace/errors.ts';
import type { Target, Tree, Workspaces } from '../workspace/types.ts';
import { JobValidator } from './job-validator.ts';

/** Applies the defaults to the jobs of one submission, and finds what is wrong with them. It asks git each thing once. */
export class Planner {
  readonly #config: Config;
  readonly #workspaces: Workspaces;
  readonly #vetting: JobValidator;
  readonly #hasDailyUsdBudget: boolean;
  readonly #targets = new Map<string, Promise<Target>>();
  readonly #trees = new Map<Target, Promise<Tree>>();
  readonly #agentLayers = new Map<string, JobFields>();

  constructor(config: Config, workspaces: Workspaces, hasDailyUsdBudget: boolean) {
    this.#config = config;
    this.#workspaces = workspaces;
    this.#vetting = new JobValidator(config);
    this.#hasDailyUsdBudget = hasDailyUsdBudget;
  }

  /** A job on its own. Throws a 400. */
  async job(input: JobInput): Promise<NewJob> {
    const id = newId('job');
    const { spec, issues } = await this.resolve(input, id, false);
    if (issues.length > 0) throw new ValidationError(issues);
    return { id, spec };
  }

  /** `ownerId` names the default branch. The spec is whole only if there are no faults. */
  async resolve(
    input: JobFields,
    ownerId: string,
    underUsdBudget: boolean,
  ): Promise<{ spec: JobSpec; issues: ValidationIssue[] }> {
    const agent = input.agent ?? DEFAULT_AGENT;
    const fields = { priority: 0, ...overlay(this.#layerOf(agent), withoutGaps(input)), agent };
    Object.assign(fields, capFields(fields.max_output_tokens, fields.effort));
    const issues = this.#vetting.issuesOf(fields, underUsdBudget || this.#hasDailyUsdBudget);
    const { target, issue } = await this.target(fields, ownerId);
    return { spec: { ...fields, ...target } as JobSpec, issues: issue ? [...issues, issue] : issues };
  }

  /** Neither, for a job that works in a scratch folder. */
  async target(
    { repo, base, branch }: JobFields,
    ownerId: string,
  ): Promise<{ target?: Target; issue?: ValidationIssue }> {
    if (repo === undefined) {
      const field = base !== undefined ? 'base' : branch !== undefined ? 'branch' : undefined;
      return {
        issue: field && {
          path: [field],
          detail: `\`${field}\` means nothing without a \`repo\`. Give one, or leave it out`,
        },
      };
    }
    const request = { repo, base, branch: branch ?? `sluice/${ownerId}` };
    try {
      return {
        target: await remembered(this.#targets, JSON.stringify(request), () => this.#workspaces.resolve(request)),
      };
    } catch (error) {
      if (!(error instanceof InvalidTarget)) throw error;
      return { issue: { path: [error.field], detail: error.message } };
    }
  }

  treeOf(target: Target): Promise<Tree> {
    return remembered(this.#trees, target, () => this.#workspaces.readTree(target));
  }

  /** The configured defaults, under the agent's own. */
  #layerOf(agent: string): JobFields {
    const { defaults, agents } = this.#config;
    return remembered(this.#agentLayers, agent, () => overlay(defaults, settingsIn(agents.get(agent) ?? {})));
  }
}

function remembered<Key, Value>(memory: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = memory.get(key) ?? make();
  memory.set(key, value);
  return value;
}

export const withoutGaps = (fields: JobFields): JobFields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
