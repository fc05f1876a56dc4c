import type { Batch } from '../../jobs/job.ts';
import type { JobState } from '../../jobs/states.ts';
import { type Segment, type StateChange, segmentsOf, type TimelineRow } from '../../jobs/timeline.ts';
import type { StoreContext } from '../context.ts';
import type { Page, PageRequest } from '../pages.ts';
import { spendingIn } from '../records.ts';
import type { LuaList } from '../scripts.ts';

export interface Timelines {
  /** What each of a batch's jobs has been doing, in order of submission. */
  read(batch: Batch, page: PageRequest): Promise<Page<TimelineRow>>;
}

type Spent = Partial<Record<'nano_usd' | 'unpriced_calls', string>>;
type Trailed = Spent & { id: string; state: JobState; key?: string; trail?: string; turns?: string; family?: Spent };

/** lua/lib/trail.lua has the format. */
const marksIn = (trail: string): StateChange[] =>
  trail
    .split(' ')
    .slice(1)
    .map((mark) => {
      const [name = '', at, wakeAt] = mark.split(':');
      return { name, at: Number(at), wakeAt: wakeAt === undefined ? undefined : Number(wakeAt) };
    });

/** A pause is not written to each job's trail, so it shows only while it lasts. */
const underPause = (segment: Segment): Segment =>
  segment.doing === 'slot' && segment.to_ms === null ? { ...segment, doing: 'paused' } : segment;

function toRow({ family, ...job }: Trailed, batch: Batch, now: number): TimelineRow {
  const marks = marksIn(job.trail ?? '');
  const wakeAt = marks.at(-1)?.wakeAt ?? now;
  const segments = segmentsOf(marks, Date.parse(batch.created_at), now);
  return {
    id: job.id,
    key: job.key ?? null,
    state: job.state,
    wake_at: wakeAt > now ? new Date(wakeAt).toISOString() : null,
    turns: Number(job.turns ?? 0),
    cost_usd: spendingIn(family ?? job).usage.cost_usd,
    segments: batch.paused ? segments.map(underPause) : segments,
  };
}

export function createTimelines({ run }: StoreContext): Timelines {
  return {
    async read(batch, { after = 0, limit }) {
      const args = { batch_id: batch.id, after, limit };
      const { jobs, now, last } = await run<{ jobs: LuaList<Trailed>; now: number; last?: number }>(
        'report/read-trails',
        args,
      );
      return { items: Object.values(jobs).map((job) => toRow(job, batch, now)), next: last };
    },
  };
}
