import { setImmediate } from 'node:timers/promises';
import { omitUndefined } from '../jobs/collections.ts';
import { hasPlaceholder } from '../jobs/fields/placeholders.ts';
import { overlay } from '../jobs/fields/settings.ts';
import { newId } from '../jobs/ids.ts';
import { orderJobs } from '../jobs/order.ts';
import { GlobError } from '../jobs/scope/pattern.ts';
import { type CommandOutput, SelectorCommandError, type SelectorCommands } from '../jobs/selector-command.ts';
import {
  type BatchSpec,
  DEFAULT_COMMAND_TIMEOUT_SECONDS,
  type JobFields,
  type JobSources,
  type JobSpec,
  SELECTORS,
  type Template,
} from '../jobs/submission.ts';
import { messageOf } from '../jobs/text.ts';
import { MAX_ISSUES, ValidationError, type ValidationIssue } from '../jobs/validation.ts';
import type { BatchMembers } from '../store/jobs/batches.ts';
import type { NewJob, OrderedJobs } from '../store/jobs/new-jobs.ts';
import { GitError } from '../workspace/errors.ts';
import type { Target } from '../workspace/types.ts';
import { BatchSize } from './batch-size.ts';
import { markDefaultSubjects } from './default-subjects.ts';
import { expand } from './for-each/expand.ts';
import { TemplateError } from './for-each/placeholders.ts';
import { type Planner } from './planner.ts';
import { markSharedPrefixes } from './shared-prefixes.ts';

/** A job with its batch's defaults applied, and its origin in the request. */
interface Source {
  fields: JobFields;
  /** The job or template as the user wrote it, without the defaults. */
  written: JobFields;
  path: ['jobs' | 'for_each', ...number[]];
  /** Other names by which `depends_on` may refer to the job. */
  aliases?: string[];
}

export interface PlannedJobs extends OrderedJobs {
  /** What the user may not expect in the expansion of `for_each`. */
  warnings: string[];
  /** The size of a batch's jobs, as `BatchSize` counts it. */
  bytes?: number;
}

/** Planning yields to the event loop after this many jobs, so that a huge batch does not block other requests. */
const JOBS_PER_YIELD = 2000;

/** The errors of an expansion that the user can fix. */
const EXPANSION_ERRORS = [TemplateError, SelectorCommandError, GlobError, GitError];

/** Turns `jobs` and `for_each` into a batch's ordered jobs, or throws a `ValidationError` that lists the issues. */
export class BatchPlanner {
  readonly #planner: Planner;
  readonly #id: string;
  readonly #batch: BatchSpec;
  readonly #shared: JobFields;
  /** Keyed by location and message, so that a mistake that many jobs inherit is reported once, where it was written. */
  readonly #issues = new Map<string, ValidationIssue>();
  readonly #size = new BatchSize();
  readonly #warnings = new Set<string>();
  readonly #commands: SelectorCommands | undefined;
  /** Templates that have the same command share one run, so that they select the same items. */
  readonly #commandOutputs = new Map<string, Promise<CommandOutput>>();

  constructor(planner: Planner, id: string, batch: BatchSpec, commands?: SelectorCommands) {
    const { repo, base, branch, run_at, defaults } = batch;
    this.#planner = planner;
    this.#commands = commands;
    this.#id = id;
    this.#batch = batch;
    this.#shared = { ...omitUndefined({ repo, base, branch, run_at }), ...defaults };
  }

  /** When jobs are added to an existing batch, `stagesOf` looks up the stages of the keys that it already has. */
  async plan(input: JobSources, stagesOf?: BatchMembers['stagesOf']): Promise<PlannedJobs> {
    const sources = await this.#sourcesOf(input);
    this.#throwIfInvalid();

    const newJobs: NewJob[] = [];
    for (const source of sources) {
      const { spec, issues } = await this.#planner.resolve(
        source.fields,
        this.#id,
        this.#batch.budget_usd !== undefined,
      );
      for (const issue of issues) this.#addIssue(source, issue);
      if (this.#issues.size >= MAX_ISSUES) this.#throwIfInvalid();
      if (newJobs.push({ id: newId('job'), spec }) % JOBS_PER_YIELD === 0) await setImmediate();
    }
    const earlier = await stagesOf?.(newJobs.flatMap(({ spec }) => (spec.depends_on ?? []).concat(spec.key ?? [])));
    const { order, issues } = orderJobs(
      newJobs.map(({ spec }) => spec),
      earlier,
    );
    for (const { path, detail } of issues)
      this.#addIssue(sources[Number(path[0])] as Source, { path: path.slice(1), detail });
    this.#throwIfInvalid();

    if (this.#batch.final_verify) await this.#requireOneBranch(sources, newJobs);
    this.#throwIfInvalid();
    await markSharedPrefixes(newJobs);
    await markDefaultSubjects(newJobs.filter(({ spec }) => spec.repo));
    return { newJobs, order, bytes: this.#size.bytes, warnings: [...this.#warnings] };
  }

  /** The batch's own branch, if any of these jobs lands on it. */
  branchOf({ newJobs }: OrderedJobs): string | undefined {
    const branch = this.#shared.branch ?? `sluice/${this.#id}`;
    return newJobs.some(({ spec }) => spec.branch === branch) ? branch : undefined;
  }

  /**
   * The hidden job that runs `final_verify`. It uses the batch's setup fields, `env` and timeouts, and calls no model.
   */
  async finalVerifyJobFor({ newJobs }: OrderedJobs): Promise<JobSpec | undefined> {
    const { final_verify: verify } = this.#batch;
    if (!verify) return undefined;
    const fields = {
      ...sharedSetupOf(this.#shared),
      verify_timeout_seconds: this.#shared.verify_timeout_seconds,
      verify,
      prompt: 'final_verify',
      priority: newJobs.reduce((highest, { spec }) => Math.max(highest, spec.priority), -Infinity),
    };
    const { provider, model } = (newJobs[0] as NewJob).spec;
    return (await this.#planner.resolve({ ...fields, provider, model }, this.#id, false)).spec;
  }

  async #sourcesOf({ jobs = [], for_each }: JobSources): Promise<Source[]> {
    const sources = jobs.map((job, i): Source => {
      const fields = this.#inherit(job);
      this.#size.add(fields, ['jobs']);
      return { fields, written: job, path: ['jobs', i] };
    });
    const keys = new Set(jobs.flatMap(({ key }) => key ?? []));
    for (const [i, template] of [for_each ?? []].flat().entries()) {
      for (const source of await this.#expand(
        template,
        Array.isArray(for_each) ? ['for_each', i] : ['for_each'],
        keys,
      )) {
        sources.push(source);
        if (source.fields.key) keys.add(source.fields.key);
        for (const alias of source.aliases ?? []) keys.add(alias);
      }
    }
    resolveAliases(sources);
    return sources;
  }

  #inherit<Own extends JobFields>(own: Own): Own {
    const env = this.#shared.env && own.env && { env: { ...this.#shared.env, ...own.env } };
    return { ...overlay(this.#shared, own), ...env };
  }

  async #expand(written: Template, path: Source['path'], keys: ReadonlySet<string>): Promise<Source[]> {
    const template = this.#inherit(written);
    const source = { fields: template, written, path };
    const target = await this.#targetOf(source, 'for_each');
    if (!target) return [];
    try {
      const jobs = await expand(template, {
        tree: await this.#planner.treeOf(target),
        keys,
        count: (job) => this.#size.add(job, ['for_each']),
        runCommand: (command) => this.#runCommand(command, template),
        warn: (message) => this.#warnings.add(`${path.join('.')}: ${message}`),
      });
      return jobs.map((job) => ({ ...job, written, path }));
    } catch (error) {
      const selector = SELECTORS.find((field) => written[field]) ?? 'files';
      if (!EXPANSION_ERRORS.some((type) => error instanceof type)) throw error;
      this.#addIssue(source, { path: [error instanceof GitError ? 'repo' : selector], detail: messageOf(error) });
      return [];
    }
  }

  async #runCommand(command: string, template: Template): Promise<CommandOutput> {
    if (!this.#commands) throw new TemplateError('This process cannot run commands. Use `files`');
    const { command_setup = true, command_timeout_seconds: timeoutSeconds = DEFAULT_COMMAND_TIMEOUT_SECONDS } =
      template;
    const fields = sharedSetupOf(command_setup ? template : { ...template, setup: undefined });
    const { spec, issues } = await this.#planner.resolve({ ...fields, prompt: 'for_each' }, this.#id, false);
    const badInput = issues.find(({ path }) => path[0] === 'setup_inputs');
    if (badInput)
      throw new TemplateError(`\`setup\` runs before the command, and \`setup_inputs\` is invalid. ${badInput.detail}`);

    const key = JSON.stringify([command, fields]);
    const output = this.#commandOutputs.get(key) ?? this.#commands.run({ command, timeoutSeconds, spec });
    this.#commandOutputs.set(key, output);
    return output;
  }

  async #targetOf(source: Source, neededBy: string): Promise<Target | undefined> {
    const { target, issue } = await this.#planner.target(source.fields, this.#id);
    if (issue) this.#addIssue(source, issue);
    else if (!target)
      this.#issues.set(neededBy, { path: ['repo'], detail: `\`${neededBy}\` needs the batch's \`repo\`. Give one` });
    return target;
  }

  async #requireOneBranch(sources: Source[], newJobs: NewJob[]): Promise<void> {
    const target = await this.#targetOf({ fields: this.#shared, written: {}, path: ['jobs'] }, 'final_verify');
    const onOtherBranch =
      target && sources[newJobs.findIndex(({ spec }) => spec.repo !== target.repo || spec.branch !== target.branch)];
    if (!onOtherBranch) return;
    const detail = '`final_verify` checks one branch, so every job must use the `repo` and `branch` of its batch';
    this.#addIssue(onOtherBranch, { path: [onOtherBranch.written.repo ? 'repo' : 'branch'], detail });
  }

  /** Records an issue at the path where its field was written: in the job, in `defaults` or at the top of the batch. */
  #addIssue({ written, path: sourcePath }: Source, { path, detail }: ValidationIssue): void {
    const field = String(path[0]);
    const inheritedFrom = field in (this.#batch.defaults ?? {}) ? ['defaults'] : field in this.#batch ? [] : undefined;
    const isOwn = field in written || (!inheritedFrom && ['prompt', 'key', 'depends_on'].includes(field));
    const issue = { path: [...(isOwn ? sourcePath : (inheritedFrom ?? sourcePath)), ...path], detail };
    const name = `${isOwn ? sourcePath.join('/') : ''} ${field} ${detail}`;
    if (!this.#issues.has(name) && this.#issues.size < MAX_ISSUES) this.#issues.set(name, issue);
  }

  #throwIfInvalid(): void {
    if (this.#issues.size > 0) throw new ValidationError([...this.#issues.values()]);
  }
}

/** Replaces each alias in a `depends_on` with the keys of the jobs that have it. A job's own key takes precedence. */
function resolveAliases(sources: Source[]): void {
  const keysOf = new Map<string, Set<string>>();
  for (const {
    fields: { key = '' },
    aliases = [],
  } of sources)
    for (const alias of aliases) keysOf.set(alias, (keysOf.get(alias) ?? new Set<string>()).add(key));
  for (const { fields } of sources) keysOf.delete(fields.key ?? '');

  for (const { fields } of sources) {
    if (!fields.depends_on?.some((name) => keysOf.has(name))) continue;
    const keys = fields.depends_on.flatMap((name) => [...(keysOf.get(name) ?? [name])]);
    fields.depends_on = [...new Set(keys)].filter((key) => key !== fields.key);
  }
}

/** The repository, setup and variables for a command that belongs to no single job, so has no values for placeholders. */
function sharedSetupOf({
  repo,
  base,
  branch,
  setup,
  setup_inputs,
  setup_timeout_seconds,
  env = {},
}: JobFields): JobFields {
  const hasSetup = setup !== undefined && !hasPlaceholder(setup);
  return {
    repo,
    base,
    branch,
    setup_timeout_seconds,
    setup: hasSetup ? setup : undefined,
    // If any input has a placeholder, all are dropped: a cache key of only some inputs could match an outdated result.
    setup_inputs: hasSetup && !setup_inputs?.some(hasPlaceholder) ? setup_inputs : undefined,
    env: Object.fromEntries(Object.entries(env).filter(([, value]) => !hasPlaceholder(value))),
  };
}
