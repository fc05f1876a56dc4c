import { DEFAULT_AGENT } from '../config/agents.ts';
import type { Config } from '../config/config.ts';
import { overlay, settingsIn } from '../jobs/fields/settings.ts';
import { newId } from '../jobs/ids.ts';
import { LIMITS } from '../jobs/limits.ts';
import { AttemptEnded } from '../jobs/outcome.ts';
import { capFields, explicitCapOf } from '../jobs/output-cap.ts';
import { entriesOutside, type Scope, scopeIssue, scopesCollide } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { truncate } from '../jobs/text.ts';
import type { Jobs } from '../store/jobs/jobs.ts';
import type { NewJob } from '../store/jobs/new-jobs.ts';
import type { FencedJobId } from '../store/jobs/queue.ts';
import type { JobSummary, RelatedJobs } from '../store/jobs/related-jobs.ts';
import type { LazyWorkspace } from './lazy-workspace.ts';
import type { Task, ToolOutput } from './tools/tool.ts';

export interface ChildrenOptions {
  parent: FencedJobId & { spec: JobSpec; depth: number };
  config: Pick<Config, 'agents' | 'max_spawn_depth' | 'max_descendants'>;
  relatedJobs: RelatedJobs;
  jobs: Jobs;
  lazyWorkspace: LazyWorkspace;
}

const MAX_RESULT_LENGTH = 100_000;
const errorResult = (content: string): ToolOutput => ({ content, isError: true });

/** One job's subagents. Each is a separate job that starts from the parent's files, and is merged back into them. */
export class Children {
  readonly #options: ChildrenOptions;

  constructor(options: ChildrenOptions) {
    this.#options = options;
  }

  /** How many levels of subagents the job may have below it. */
  get remainingDepth(): number {
    const { parent, config } = this.#options;
    return config.max_spawn_depth - parent.depth;
  }

  /** The agents that the job may start, by name. Undefined if the job is at `max_spawn_depth`. */
  get agents(): Config['agents'] | undefined {
    return this.remainingDepth > 0 ? this.#options.config.agents : undefined;
  }

  /**
   * Replaces invalid `task` calls with error results, and assigns child ids to the next group that can run in parallel.
   * Calls whose scopes overlap run in order, so that each sees the earlier one's changes. Returns whether any id was
   * assigned.
   */
  assignNextGroup(outputs: ToolOutput[]): boolean {
    const scopes: Scope[] = [];
    const givesUp = outputs.some((output) => output.gaveUp !== undefined);
    for (const [i, output] of outputs.entries()) {
      const { task } = output;
      if (!task) continue;
      const issue = givesUp ? 'No subagent was started, as you gave up.' : this.#validate(task);
      if (issue) outputs[i] = errorResult(issue);
      else if (!scopes.some((other) => task.scope && scopesCollide(task.scope, other))) output.childId = newId('job');
      if (!issue && task.scope) scopes.push(task.scope);
    }
    return outputs.some((output) => output.childId);
  }

  /**
   * Starts the assigned children, and ends the attempt to wait for them. Once all have ended, merges their files and
   * replaces each call's output with the child's result. The caller must first save the assigned ids and the files.
   */
  async runAssigned(outputs: ToolOutput[]): Promise<void> {
    const { parent, config, relatedJobs } = this.#options;
    const newJobs = outputs.flatMap(({ task, childId }) => (task && childId ? [this.#newJobOf(childId, task)] : []));
    const children = await relatedJobs.spawn(parent, newJobs, config.max_descendants);
    if ([...children.values()].some(({ state }) => state === 'queued' || state === 'running')) {
      throw new AttemptEnded({ kind: 'wait', wait: { on: 'children' } });
    }
    for (const [i, { childId }] of outputs.entries()) {
      if (childId) outputs[i] = await this.#mergeResult(children.get(childId));
    }
  }

  async #mergeResult(child: JobSummary | undefined): Promise<ToolOutput> {
    const { config, jobs, lazyWorkspace } = this.#options;
    if (!child)
      return errorResult(
        `No more subagents: a job may have ${config.max_descendants} in all (max_descendants). Do this yourself.`,
      );
    const { id, state, result, error } = child;
    if (!result) {
      const cause = state === 'dead' && error ? `failed (${error.reason}): ${error.message}` : `was ${state}.`;
      return errorResult(`The subagent ${cause}\nNone of its changes were kept.`);
    }

    const text = truncate(result.text, MAX_RESULT_LENGTH);
    const [base, theirs] = [await lazyWorkspace.savedSnapshot(), await jobs.snapshot(id)];
    if (!theirs || theirs.id === base?.id) return { content: text };
    const conflicts = await (await lazyWorkspace.open()).workspace.mergeChild(base, theirs);
    if (conflicts.length === 0) return { content: text };
    const files = truncate(conflicts.join('\n'), 4000);
    return {
      content: `${text}\n\nIts changes conflict with another subagent's. Resolve these, so that both survive, and remove the markers:\n${files}`,
    };
  }

  #validate({ prompt, agent = DEFAULT_AGENT, scope }: Task): string | undefined {
    const { parent, config } = this.#options;
    if (!config.agents.has(agent))
      return `There is no agent "${truncate(agent, 100)}". Known agents: ${[...config.agents.keys()].join(', ')}.`;
    if (prompt.length > LIMITS.promptLength) return `The prompt is longer than ${LIMITS.promptLength} characters.`;
    const issue = scope && scopeIssue(scope);
    if (issue) return `Bad scope. ${issue}.`;
    const outside = scope && parent.spec.scope ? entriesOutside(scope, parent.spec.scope) : [];
    return outside.length > 0
      ? `A subagent's scope must lie within yours, and this does not: ${truncate(outside.join(', '), 1000)}.`
      : undefined;
  }

  #newJobOf(id: string, { prompt, agent = DEFAULT_AGENT, scope }: Task): NewJob {
    const { parent, config } = this.#options;
    const { repo, base, base_commit, branch, env, setup, setup_inputs, fallback, priority, metadata } = parent.spec;
    const own = settingsIn(config.agents.get(agent) ?? {});
    const settings = overlay(settingsIn(parent.spec), own);
    Object.assign(settings, capFields(own.max_output_tokens ?? explicitCapOf(parent.spec), settings.effort));
    const inherited = { repo, base, base_commit, branch, env, setup, setup_inputs, priority, metadata };
    // A fallback must use the same API as the provider, and that was validated only for the parent's provider.
    const inheritedFallback = settings.provider === parent.spec.provider ? fallback : undefined;
    return {
      id,
      spec: {
        ...settings,
        ...inherited,
        fallback: inheritedFallback,
        // The parent's checks judge the merged work, so a child has none of its own.
        changes: parent.spec.changes && 'optional',
        agent,
        prompt: prompt.toWellFormed(),
        scope: scope ?? parent.spec.scope,
      },
    };
  }
}
