import { capFields, explicitCapOf } from '../jobs/output-cap.ts';
import { isChosen, type Retry } from '../jobs/retry.ts';
import { overlay, settingsIn } from '../jobs/settings.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { nestIssues, ValidationError, type ValidationIssue } from '../jobs/validation.ts';
import type { DeadJobRetry, DeadLetter } from '../store/jobs/dead-letters.ts';
import type { PlanningContext } from './context.ts';
import { JobValidator } from './job-validator.ts';

/** What one retry, by hand or by schedule, makes of each dead job. */
export class RetryPlanner {
  readonly #context: PlanningContext;
  readonly #retry: Retry;
  readonly #vetting: JobValidator;
  /** By batch, or null for none. */
  readonly #hasUsdBudget = new Map<string | null, boolean>();

  constructor(context: PlanningContext, retry: Retry) {
    this.#context = context;
    this.#retry = retry;
    this.#vetting = new JobValidator(context.config);
  }

  /** The dead jobs that its `job_ids` and `batch_id` allow, in order of death. `after` is a letter's position. */
  letters(after?: number): AsyncGenerator<DeadLetter> {
    const { job_ids: ids, batch_id: batchId } = this.#retry;
    return this.#context.store.deadLetters.find({ ids, batchId, after });
  }

  /** Plans every job that a manual retry selects. Throws `ValidationError` if an override is invalid for any of them. */
  async planAll(): Promise<[DeadLetter, DeadJobRetry][]> {
    const planned: [DeadLetter, DeadJobRetry][] = [];
    for await (const letter of this.letters()) {
      if (!isChosen(this.#retry, letter.reason)) continue;
      const { revival, issues } = await this.revivalOf(letter);
      if (issues.length > 0) throw new ValidationError(issues);
      if (planned.push([letter, revival]) >= (this.#retry.limit ?? Infinity)) break;
    }
    return planned;
  }

  async revivalOf({ job, spec: old }: DeadLetter): Promise<{ revival: DeadJobRetry; issues: ValidationIssue[] }> {
    const { from = 'checkpoint', message, overrides = {} } = this.#retry;
    const profile = overrides.agent === undefined ? undefined : this.#context.config.agents.get(overrides.agent);
    const env = overrides.env && { env: { ...old.env, ...overrides.env } };
    const spec = overlay(overlay(old, settingsIn(profile ?? {})), { ...overrides, ...env }) as JobSpec;
    const explicitCap = overrides.max_output_tokens ?? profile?.max_output_tokens ?? explicitCapOf(old);
    Object.assign(spec, capFields(explicitCap, spec.effort));
    const issues =
      Object.keys(overrides).length > 0 ? this.#vetting.issuesOf(spec, await this.#isUnderUsdBudget(job.batch_id)) : [];
    return {
      revival: { from, spec, message },
      issues: nestIssues(['overrides'], issues),
    };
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
