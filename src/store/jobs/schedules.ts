import { type Schedule, type ScheduleSpec, windowMsOf } from '../../jobs/schedule.ts';
import type { StoreContext } from '../context.ts';
import { numberIn, timeIn } from '../records.ts';
import type { LuaList } from '../scripts.ts';

/** A schedule as it was read. Times are epoch milliseconds on Redis's clock. */
export interface StoredSchedule {
  name: string;
  spec: ScheduleSpec;
  /** The version changes with the spec, so that no process acts on a spec that has been replaced. */
  version: number;
  now: number;
  createdAt: number;
  /** The first time in its cron expression that has been neither run nor missed. */
  dueAt: number;
  /** When the next run starts, which may be after `dueAt`. */
  nextAt: number;
  /** When the latest run was due. */
  ranAt: number;
  /** What the latest run still has to do. */
  pendingAction: 'retry' | 'submit' | undefined;
  /** The position of the last dead letter that the run may retry. */
  lastDeadLetter: number;
  /** Whether the run may retry one more job now. */
  hasCapacity: boolean;
  view: Schedule;
}

export type Firing = { next_at: number } & ({ run: { at: number; closes_at?: number } } | { missed_at: number });

export type RunResult = { batch_id: string } | { error: string };

export interface Schedules {
  /** Returns the schedules sorted by name. */
  list(): Promise<StoredSchedule[]>;
  get(name: string): Promise<StoredSchedule | undefined>;
  /** Creates or replaces a schedule. `firstAfter` returns the time of its first run after `now`. */
  put(name: string, spec: ScheduleSpec, firstAfter: (now: number) => number): Promise<void>;
  delete(name: string): Promise<void>;
  /**
   * Records that a due time was run or missed. Returns false if another process did so first, or if the schedule has
   * been replaced.
   */
  fire(schedule: StoredSchedule, firing: Firing): Promise<boolean>;
  recordRun(schedule: StoredSchedule, result: RunResult): Promise<void>;
}

type Row = Partial<Record<string, string>> & { name: string; spec: string; owes?: StoredSchedule['pendingAction'] };

function lastRunIn(row: Row): Schedule['last_run'] {
  const at = timeIn(row, 'ran_at');
  if (at === null) return null;
  return {
    at,
    closes_at: timeIn(row, 'closes_at'),
    batch_id: row.batch_id ?? null,
    retried: numberIn(row, 'retried'),
    resumed: numberIn(row, 'resumed'),
    succeeded: numberIn(row, 'succeeded'),
    dead: numberIn(row, 'dead'),
    error: row.error ?? null,
  };
}

function toStored(row: Row, now: number): StoredSchedule {
  const { name } = row;
  const spec = JSON.parse(row.spec) as ScheduleSpec;
  const closesAt = numberIn(row, 'closes_at');
  const open = now < closesAt;
  // Each job gets one retry in a window, so a run that is due during a window waits until that window closes.
  const nextAt = Math.max(numberIn(row, 'next_at'), spec.retry ? closesAt : 0);
  return {
    name,
    spec,
    version: numberIn(row, 'version'),
    now,
    createdAt: numberIn(row, 'created_at'),
    nextAt,
    dueAt: numberIn(row, 'next_at'),
    ranAt: numberIn(row, 'ran_at'),
    pendingAction: row.owes,
    lastDeadLetter: Number(row.last_letter ?? Infinity),
    hasCapacity:
      (open || closesAt === 0) &&
      numberIn(row, 'active') < (spec.max_concurrent ?? Infinity) &&
      numberIn(row, 'retried') < (spec.retry?.limit ?? Infinity),
    view: {
      name,
      ...spec,
      next_run_at: new Date(nextAt).toISOString(),
      open,
      waiting: numberIn(row, 'waiting'),
      last_run: lastRunIn(row),
      missed_at: timeIn(row, 'missed_at'),
    },
  };
}

export function createSchedules({ redis, run, change }: StoreContext): Schedules {
  async function read(name?: string): Promise<StoredSchedule[]> {
    const { now, schedules } = await run<{ now: number; schedules: LuaList<Row> }>('schedules/read', { name });
    return Object.values(schedules).map((row) => toStored(row, now));
  }

  return {
    list: async () => (await read()).sort((a, b) => (a.name < b.name ? -1 : 1)),
    get: async (name) => (await read(name))[0],

    async put(name, spec, firstAfter) {
      const [seconds, micros] = await redis.time();
      await change('schedules/put', {
        name,
        spec: JSON.stringify(spec),
        action: spec.retry ? 'retry' : 'submit',
        timing: `${spec.cron} ${spec.timezone}`,
        window: windowMsOf(spec),
        next_at: firstAfter(Number(seconds) * 1000 + Math.floor(Number(micros) / 1000)),
      });
    },

    delete: (name) => change('schedules/delete', { name }),
    fire: async ({ name, version, dueAt }, firing) =>
      (await change<{ fired: boolean }>('schedules/fire', { name, version, due_at: dueAt, ...firing })).fired,
    recordRun: ({ name, ranAt }, result) => run('schedules/record-run', { name, ran_at: ranAt, ...result }),
  };
}
