import type { Batch } from '../../jobs/job.ts';
import type { JobState } from '../../jobs/states.ts';
import { parseStateHistory, segmentsOf, type TimelineRow } from '../../jobs/timeline.ts';
import type { StoreContext } from '../context.ts';
import type { Page, PageRequest } from '../pages.ts';
import { spendingIn } from '../records.ts';
import type { LuaList } from '../scripts.ts';

export interface Timelines {
  /** Returns what each of a batch's jobs has been doing, in order of submission. */
  read(batch: Batch, page: PageRequest): Promise<Page<TimelineRow>>;
}

type Cost = Partial<Record<'nano_usd' | 'unpriced_calls', string>>;
type TimelineRecord = Cost & {
  id: string;
  state: JobState;
  key?: string;
  state_history?: string;
  turns?: string;
  tree_usage?: Cost;
};

function toRow({ tree_usage, ...job }: TimelineRecord, batch: Batch, now: number): TimelineRow {
  const changes = parseStateHistory(job.state_history ?? '');
  const wakeAt = changes.at(-1)?.wakeAt ?? now;
  const segments = segmentsOf(changes, Date.parse(batch.created_at), now);
  const { cost_usd, known_cost_usd } = spendingIn(tree_usage ?? job).usage;
  return {
    id: job.id,
    key: job.key ?? null,
    state: job.state,
    wake_at: wakeAt > now ? new Date(wakeAt).toISOString() : null,
    turns: Number(job.turns ?? 0),
    cost_usd,
    known_cost_usd,
    segments,
  };
}

export function createTimelines({ run }: StoreContext): Timelines {
  return {
    async read(batch, { after = 0, limit }) {
      const args = { batch_id: batch.id, after, limit };
      const { jobs, now, last } = await run<{ jobs: LuaList<TimelineRecord>; now: number; last?: number }>(
        'views/read-state-histories',
        args,
      );
      return { items: Object.values(jobs).map((job) => toRow(job, batch, now)), next: last };
    },
  };
}
