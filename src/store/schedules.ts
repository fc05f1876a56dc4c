import type { Schedule, ScheduleSpec } from '../jobs/schedule.ts';
import type { StoreContext } from './context.ts';
import { key } from './keys.ts';
import { numberIn, timeIn } from './records.ts';
import type { LuaList } from './scripts.ts';

/** A schedule as it was read. Times are epoch milliseconds on Redis's clock. */
export interface StoredSchedule {
  name: string;
  spec: ScheduleSpec;
  now: number;
  createdAt: number;
  nextAt: number;
  /** When its last run was due, unless that run's window has closed. */
  openSince: number | undefined;
  firedAt: number;
  closesAt: number | undefined;
  /** The jobs that it has retried and that have not ended. */
  active: number;
  view: Schedule;
}

export interface Firing {
  next_at: number;
  run?: { at: number; closes_at?: number; batch_id?: string; error?: string };
  missed_at?: number;
}

export interface Schedules {
  /** By name. */
  list(): Promise<StoredSchedule[]>;
  get(name: string): Promise<StoredSchedule | undefined>;
  /** `firstAfter` gives its first run from the present time. Returns whether it is new. */
  put(name: string, spec: ScheduleSpec, firstAfter: (now: number) => number): Promise<boolean>;
  delete(name: string): Promise<boolean>;
  /** Returns false if another process was first. */
  fire(schedule: StoredSchedule, firing: Firing): Promise<boolean>;
  noteError(name: string, error: string): Promise<void>;
}

type Row = Partial<Record<string, string>> & { name: string; spec: string };

function toStored(row: Row, now: number): StoredSchedule {
  const spec = JSON.parse(row.spec) as ScheduleSpec;
  const ranAt = timeIn(row, 'ran_at');
  const closesAt = row.closes_at ? numberIn(row, 'closes_at') : undefined;
  const open = ranAt !== null && now < (closesAt ?? Infinity);
  const [retried = 0, resumed = 0, succeeded = 0, dead = 0] = ['retried', 'resumed', 'succeeded', 'dead'].map((field) =>
    numberIn(row, field),
  );
  const view = {
    name: row.name,
    ...spec,
    next_run_at: new Date(numberIn(row, 'next_at')).toISOString(),
    open: open && closesAt !== undefined,
    waiting: numberIn(row, 'waiting'),
    last_run:
      ranAt === null
        ? null
        : {
            at: ranAt,
            closes_at: timeIn(row, 'closes_at'),
            batch_id: row.batch_id ?? null,
            retried,
            resumed,
            succeeded,
            dead,
            error: row.error ?? null,
          },
    missed_at: timeIn(row, 'missed_at'),
  };
  const openSince = open ? numberIn(row, 'ran_at') : undefined;
  return {
    name: row.name,
    spec,
    now,
    createdAt: numberIn(row, 'created_at'),
    nextAt: numberIn(row, 'next_at'),
    openSince,
    firedAt: numberIn(row, 'fired_at'),
    closesAt,
    active: numberIn(row, 'active'),
    view,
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
      const next_at = firstAfter(Number(seconds) * 1000 + Math.floor(Number(micros) / 1000));
      return run('schedules/put', { name, spec: JSON.stringify(spec), next_at });
    },

    delete: async (name) => (await change<{ found: boolean }>('schedules/delete', { name })).found,
    fire: async ({ name, nextAt }, firing) =>
      (await change<{ fired: boolean }>('schedules/fire', { name, due_at: nextAt, ...firing })).fired,

    async noteError(name, error) {
      if (await redis.sismember(key('schedules'), name)) await redis.hset(key('schedule', name), 'error', error);
    },
  };
}
