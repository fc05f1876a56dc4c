import type { Logger } from 'pino';
import { retentionMs } from '../config/config.ts';
import { lastTick, nextTick } from '../jobs/cron.ts';
import { isSelectedBySchedule, type Retry } from '../jobs/retry.ts';
import { type ScheduleSpec, windowMsOf } from '../jobs/schedule.ts';
import type { BatchInput } from '../jobs/submission.ts';
import { messageOf } from '../jobs/text.ts';
import { nestIssues, ValidationError } from '../jobs/validation.ts';
import { isOutage } from '../store/connection.ts';
import type { Firing, RunResult, StoredSchedule } from '../store/jobs/schedules.ts';
import { SubmissionTimedOut } from '../store/jobs/submissions.ts';
import type { PlanningContext } from './context.ts';
import { JobValidator } from './job-validator.ts';
import { type PlannedBatch, planBatch } from './plan-batch.ts';
import { RetryPlanner } from './retry-planner.ts';

function planScheduledBatch(context: PlanningContext, spec: ScheduleSpec, batch: BatchInput): Promise<PlannedBatch> {
  const caps = [spec.max_concurrent, batch.max_concurrent].filter((cap) => cap !== undefined);
  return planBatch(context, { ...batch, max_concurrent: caps.length > 0 ? Math.min(...caps) : undefined });
}

/** Throws `ValidationError` if the schedule's action could not run now, so that a mistake shows when it is saved. */
export async function validateSchedule(context: PlanningContext, spec: ScheduleSpec): Promise<void> {
  const issues = new JobValidator(context.config).overrideIssues(spec.retry?.overrides ?? {});
  if (issues.length > 0) throw new ValidationError(nestIssues(['retry', 'overrides'], issues));
  if (!spec.submit) return;
  await planScheduledBatch(context, spec, spec.submit).catch((error: unknown) => {
    throw error instanceof ValidationError ? new ValidationError(nestIssues(['submit'], error.issues)) : error;
  });
}

/** Only the latest due time runs, and only if its window is still open. */
function firingOf({ spec, now, dueAt }: StoredSchedule): Firing {
  const at = lastTick(spec, dueAt, now);
  const next_at = nextTick(spec, at);
  const windowMs = windowMsOf(spec);
  if (windowMs === undefined) return { next_at, run: { at } };
  return at + windowMs > now ? { next_at, run: { at, closes_at: at + windowMs } } : { next_at, missed_at: at };
}

/**
 * Runs the schedules that are due. All state is in Redis and each step is a compare-and-set, so any number of processes
 * may run a scheduler, and one that starts late catches up.
 */
export class Scheduler {
  readonly #context: PlanningContext;
  readonly #log: Logger;
  /**
   * For each schedule, the position of the last dead letter that its run has read. This only avoids reading it again.
   */
  #progress = new Map<string, { run: string; after: number }>();

  constructor(context: PlanningContext, log: Logger) {
    this.#context = context;
    this.#log = log;
  }

  async tick(): Promise<void> {
    const schedules = await this.#context.store.schedules.list();
    const names = new Set(schedules.map(({ name }) => name));
    this.#progress = new Map([...this.#progress].filter(([name]) => names.has(name)));
    const results = await Promise.allSettled(schedules.map((schedule) => this.#process(schedule)));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  async #process(listed: StoredSchedule): Promise<void> {
    // The last run's pending batch is submitted before the schedule fires again, or the new run would replace it.
    const schedule =
      listed.nextAt <= listed.now && listed.pendingAction !== 'submit' ? await this.#fire(listed) : listed;
    if (!schedule) return;
    const { retry, submit } = schedule.spec;
    if (retry && schedule.pendingAction === 'retry' && schedule.hasCapacity) await this.#retry(schedule, retry);
    if (submit && schedule.pendingAction === 'submit')
      await this.#context.store.schedules.recordRun(schedule, await this.#submit(schedule, submit));
  }

  async #fire(schedule: StoredSchedule): Promise<StoredSchedule | undefined> {
    const { schedules } = this.#context.store;
    const firing = firingOf(schedule);
    if (await schedules.fire(schedule, firing)) {
      if ('run' in firing) this.#log.info({ schedule: schedule.name }, 'A schedule ran');
      else this.#log.warn({ schedule: schedule.name }, 'A schedule missed its whole window');
    }
    return schedules.get(schedule.name);
  }

  /** The idempotency key ensures one batch per run, however many processes submit it and whichever of them dies. */
  async #submit({ name, spec, createdAt, ranAt }: StoredSchedule, batch: BatchInput): Promise<RunResult> {
    const { config, store } = this.#context;
    const key = `\0schedule ${name} ${createdAt} ${ranAt}`;
    try {
      const earlier = await store.submissions.earlier(key);
      if (earlier) return { batch_id: earlier.id };
      const planned = await planScheduledBatch(this.#context, spec, batch);
      const idempotency = { key, fingerprint: '', ttlMs: retentionMs(config) };
      const accepted = await store.submissions.batch({ ...planned, schedule: name }, planned.jobs, idempotency);
      return { batch_id: accepted.earlier ? accepted.earlier.id : accepted.item.id };
    } catch (err) {
      if (err instanceof SubmissionTimedOut || isOutage(err)) throw err;
      this.#log.warn({ err, schedule: name }, 'A schedule could not submit its batch');
      return { error: messageOf(err).toWellFormed() };
    }
  }

  async #retry(schedule: StoredSchedule, retry: Retry): Promise<void> {
    const { deadLetters, schedules } = this.#context.store;
    const { name, version, spec, ranAt } = schedule;
    const run = `${version} ${ranAt}`;
    const known = this.#progress.get(name);
    const progress = known?.run === run ? known : { run, after: 0 };
    this.#progress.set(name, progress);

    const window = { schedule: name, version, ran_at: ranAt, max_concurrent: spec.max_concurrent, limit: retry.limit };
    const planner = new RetryPlanner(this.#context, retry);
    for await (const deadLetter of planner.candidates(progress.after)) {
      if (deadLetter.position <= schedule.lastDeadLetter && isSelectedBySchedule(retry, deadLetter.reason)) {
        const { jobRetry, issues } = await planner.plan(deadLetter);
        const [issue] = issues;
        if (issue)
          await schedules.recordRun(schedule, { error: `${deadLetter.job.id} was not retried. ${issue.detail}` });
        else if ((await deadLetters.retry(deadLetter, jobRetry, window)).full) return;
      }
      progress.after = deadLetter.position;
    }
  }
}
