import type { Logger } from 'pino';
import { retentionMs } from '../config/config.ts';
import { lastTick, nextTick } from '../jobs/cron.ts';
import { MENDS } from '../jobs/mends.ts';
import type { Retry } from '../jobs/retry.ts';
import type { ScheduleSpec } from '../jobs/schedule.ts';
import type { DeadLetter } from '../store/dead-letters.ts';
import { OutOfRoom } from '../store/memory.ts';
import type { Firing, StoredSchedule } from '../store/schedules.ts';
import type { ApiContext } from './context.ts';
import { type PlannedBatch, planBatch } from './plan-batch.ts';
import { Problem } from './problem.ts';
import { Retrying } from './retrying.ts';

/** Throws a 400. Undefined if the schedule retries instead. */
export async function planScheduledBatch(
  context: ApiContext,
  { submit, max_concurrent }: ScheduleSpec,
): Promise<PlannedBatch | undefined> {
  const caps = [max_concurrent, submit?.max_concurrent].filter((cap) => cap !== undefined);
  return submit && planBatch(context, { ...submit, max_concurrent: caps.length > 0 ? Math.min(...caps) : undefined });
}

/** Nobody is there to give such a job what it lacks, so it is retried only if it or its reason is named. */
const needsAPerson = ({ job_ids, reasons }: Retry, { job }: DeadLetter): boolean =>
  !job_ids && !reasons && job.last_error !== null && MENDS[job.last_error.reason].needsAPerson;

/**
 * Does what the schedules call for. All that it goes by is in Redis, and each step is a compare-and-set, so any number
 * of processes may run it, and one that starts late catches up.
 */
export class Scheduler {
  readonly #context: ApiContext;
  readonly #log: Logger;
  /** By schedule, how far down the dead letters its open window has got. It only saves reading them again. */
  #progress = new Map<string, { window: string; after: number }>();

  constructor(context: ApiContext, log: Logger) {
    this.#context = context;
    this.#log = log;
  }

  async tick(): Promise<void> {
    const schedules = await this.#context.store.schedules.list();
    this.#progress = new Map(
      [...this.#progress].filter(([name]) => schedules.some((schedule) => schedule.name === name)),
    );
    const results = await Promise.allSettled(schedules.map((schedule) => this.#serve(schedule)));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  async #serve(listed: StoredSchedule): Promise<void> {
    const { schedules } = this.#context.store;
    let schedule: StoredSchedule | undefined = listed;
    if (schedule.nextAt <= schedule.now) {
      const firing = await this.#firingOf(schedule);
      if ((await schedules.fire(schedule, firing)) && firing.run)
        this.#log.info({ schedule: schedule.name, ...firing.run }, 'A schedule ran');
      schedule = await schedules.get(schedule.name);
    }
    if (schedule?.spec.retry && schedule.openSince !== undefined)
      await this.#retry(schedule, schedule.spec.retry, schedule.openSince);
  }

  /** Of the times that are due, only the last counts. */
  async #firingOf(schedule: StoredSchedule): Promise<Firing> {
    const { spec, now, nextAt, closesAt } = schedule;
    const at = lastTick(spec, nextAt, now);
    const next_at = nextTick(spec, at);
    const closes_at = spec.window_minutes === undefined ? undefined : at + Math.ceil(spec.window_minutes * 60_000);
    if (closes_at !== undefined && closes_at <= now) return { next_at, missed_at: at };
    // The window is still open, and each job has its one try in it.
    if (spec.retry && closesAt !== undefined && at < closesAt && now < closesAt) return { next_at };
    return { next_at, run: { at, closes_at, ...(spec.submit && (await this.#submit(schedule, at))) } };
  }

  /** The key makes it one batch, however many processes get here and whichever of them dies. */
  async #submit({ name, spec, createdAt }: StoredSchedule, at: number): Promise<{ batch_id?: string; error?: string }> {
    const { config, store } = this.#context;
    const idempotency = { key: `\0schedule ${name} ${createdAt} ${at}`, fingerprint: '', ttlMs: retentionMs(config) };
    try {
      const earlier = await store.intake.earlier(idempotency.key);
      const planned = earlier ? undefined : await planScheduledBatch(this.#context, spec);
      if (!planned) return { batch_id: earlier?.id };
      const accepted = await store.intake.batch({ ...planned, schedule: name }, planned.jobs, idempotency);
      return { batch_id: accepted.earlier ? accepted.earlier.id : accepted.item.id };
    } catch (error) {
      if (error instanceof Problem || error instanceof OutOfRoom) return { error: error.message.toWellFormed() };
      throw error;
    }
  }

  async #retry({ name, spec, active, firedAt, view }: StoredSchedule, retry: Retry, ran_at: number): Promise<void> {
    const { deadLetters, schedules } = this.#context.store;
    if (active >= (spec.max_concurrent ?? Infinity) || (view.last_run?.retried ?? 0) >= (retry.limit ?? Infinity))
      return;
    const window = JSON.stringify([ran_at, retry]);
    const known = this.#progress.get(name);
    const progress = known?.window === window ? known : { window, after: 0 };
    this.#progress.set(name, progress);

    const retrying = new Retrying(this.#context, retry);
    for await (const { letter, isChosen } of retrying.letters(progress.after)) {
      const isInTime = spec.window_minutes !== undefined || Date.parse(letter.job.ended_at ?? '') <= firedAt;
      if (isChosen && isInTime && !needsAPerson(retry, letter)) {
        const { revival, faults } = await retrying.revivalOf(letter);
        if (faults[0]) await schedules.noteError(name, `${letter.job.id} was left out. ${faults[0].detail}`);
        else if (
          (
            await deadLetters.revive(letter, revival, {
              schedule: name,
              ran_at,
              max_concurrent: spec.max_concurrent,
              limit: retry.limit,
            })
          ).full
        )
          return;
      }
      progress.after = letter.position;
    }
  }
}
