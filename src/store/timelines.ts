import type { Batch } from '../jobs/job.ts';
import type { JobState } from '../jobs/states.ts';
import { type Mark, segmentsOf, type TimelineRow } from '../jobs/timeline.ts';
import type { StoreContext } from './context.ts';
import type { Page, PageRequest } from './pages.ts';
import { spendingIn } from './records.ts';
import type { LuaList } from './scripts.ts';

export interface Timelines {
  /** What each of a batch's jobs has been doing, in order of submission. */
  read(batch: Batch, page: PageRequest): Promise<Page<TimelineRow>>;
}

type Spent = Partial<Record<'nano_usd' | 'unpriced_calls', string>>;
type Trailed = Spent & { id: string; state: JobState; key?: string; trail?: string; turns?: string; family?: Spent };

/** lua/lib/trail.lua has the format. */
const marksIn = (trail: string): Mark[] =>
  trail
    .split(' ')
    .slice(1)
    .map((mark) => {
      const [name = '', at, wakeAt] = mark.split(':');
      return { name, at: Number(at), wakeAt: wakeAt === undefined ? undefined : Number(wakeAt) };
    });

function toRow({ family, ...job }: Trailed, origin: number, now: number): TimelineRow {
  const marks = marksIn(job.trail ?? '');
  const wakeAt = marks.at(-1)?.wakeAt ?? now;
  return {
    id: job.id,
    key: job.key ?? null,
    state: job.state,
    wake_at: wakeAt > now ? new Date(wakeAt).toISOString() : null,
    turns: Number(job.turns ?? 0),
    cost_usd: spendingIn(family ?? job).usage.cost_usd,
    segments: segmentsOf(marks, origin, now),
  };
}

export function createTimelines({ run }: StoreContext): Timelines {
  return {
    async read({ id, created_at }, { after = 0, limit }) {
      const args = { batch_id: id, after, limit };
      const { jobs, now, last } = await run<{ jobs: LuaList<Trailed>; now: number; last?: number }>(
        'report/read-trails',
        args,
      );
      const origin = Date.parse(created_at);
      return { items: Object.values(jobs).map((job) => toRow(job, origin, now)), next: last };
    },
  };
}
