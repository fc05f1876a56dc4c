import { isDeepStrictEqual } from 'node:util';
import { attemptsToEscalate, checkDefaults } from '../jobs/expectations.ts';
import { overlay, settingsIn } from '../jobs/fields/settings.ts';
import { capFields, explicitCapOf } from '../jobs/output-cap.ts';
import { FIRST_MESSAGE_FIELDS, isSelected, type Retry } from '../jobs/retry.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { nestIssues, ValidationError, type ValidationIssue } from '../jobs/validation.ts';
import type { DeadJobRetry, DeadLetter } from '../store/jobs/dead-letters.ts';
import type { PlanningContext } from './context.ts';
import { JobValidator } from './job-validator.ts';
import { isBuiltInWriter } from './planner.ts';

/** Works out how a manual or scheduled retry runs each dead job again. */
export class RetryPlanner {
  readonly #context: PlanningContext;
  readonly #retry: Retry;
  readonly #validator: JobValidator;
  /** Keyed by batch id. The key is null for jobs outside a batch. */
  readonly #hasUsdBudget = new Map<string | null, boolean>();

  constructor(context: PlanningContext, retry: Retry) {
    this.#context = context;
    this.#retry = retry;
    this.#validator = new JobValidator(context.config);
  }

  /** Yields the dead jobs that match `job_ids` and `batch_id`, oldest first. `after` is a dead letter's position. */
  candidates(after?: number): AsyncGenerator<DeadLetter> {
    const { job_ids: ids, batch_id: batchId } = this.#retry;
    return this.#context.store.deadLetters.find({ ids, batchId, after });
  }

  /** Plans every job that a manual retry selects. Throws `ValidationError` if an override is invalid for any of them. */
  async planAll(): Promise<[DeadLetter, DeadJobRetry][]> {
    const planned: [DeadLetter, DeadJobRetry][] = [];
    for await (const deadLetter of this.candidates()) {
      if (!isSelected(this.#retry, deadLetter.reason)) continue;
      const { jobRetry, issues } = await this.plan(deadLetter);
      if (issues.length > 0) throw new ValidationError(issues);
      if (planned.push([deadLetter, jobRetry]) >= (this.#retry.limit ?? Infinity)) break;
    }
    return planned;
  }

  async plan({ job, spec: old }: DeadLetter): Promise<{ jobRetry: DeadJobRetry; issues: ValidationIssue[] }> {
    const { message, overrides = {} } = this.#retry;
    const profile = overrides.agent === undefined ? undefined : this.#context.config.agents.get(overrides.agent);
    const env = overrides.env && { env: { ...old.env, ...overrides.env } };
    const spec = overlay(overlay(old, settingsIn(profile ?? {})), { ...overrides, ...env }) as JobSpec;
    const explicitCap = overrides.max_output_tokens ?? profile?.max_output_tokens ?? explicitCapOf(old);
    Object.assign(spec, capFields(explicitCap, spec.effort), this.#checkDefaultsFor(old, spec));
    if (spec.prompt !== old.prompt) spec.default_subject = undefined;
    if (overrides.escalate && overrides.max_attempts === undefined) spec.max_attempts = attemptsToEscalate(spec);
    const isSameStart = FIRST_MESSAGE_FIELDS.every((field) => isDeepStrictEqual(old[field], spec[field]));
    const from = this.#retry.from ?? (isSameStart ? 'checkpoint' : 'files');
    const issues =
      Object.keys(overrides).length > 0
        ? this.#validator.issuesOf(spec, await this.#isUnderUsdBudget(job.batch_id))
        : [];
    return {
      jobRetry: { from, spec, message },
      issues: nestIssues(['overrides'], issues),
    };
  }

  /** A check that had its default takes the default for the new fields. For example, `setup` makes `verify` clean. */
  #checkDefaultsFor(old: JobSpec, spec: JobSpec): Partial<JobSpec> {
    const defaultsOf = ({ agent, scope, setup }: JobSpec) =>
      checkDefaults({ scope, setup }, isBuiltInWriter(this.#context.config.agents.get(agent)));
    const [before, after] = [defaultsOf(old), defaultsOf(spec)];
    const fields = (['changes', 'verify_in'] as const).filter(
      (field) => old[field] === before[field] && this.#retry.overrides?.[field] === undefined,
    );
    return Object.fromEntries(fields.map((field) => [field, after[field]]));
  }

  async #isUnderUsdBudget(batchId: string | null): Promise<boolean> {
    const { limits, batches } = this.#context.store;
    const isUnder =
      this.#hasUsdBudget.get(batchId) ??
      ((await limits.read())?.inForce.daily_budget_usd !== undefined ||
        (batchId !== null && (await batches.get(batchId))?.budget_usd !== undefined));
    this.#hasUsdBudget.set(batchId, isUnder);
    return isUnder;
  }
}
