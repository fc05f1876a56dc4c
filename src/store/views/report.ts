import { finalVerifyId } from '../../jobs/ids.ts';
import { type JobState, type Reason, WAITS } from '../../jobs/states.ts';
import { activeSpansOf, parseStateHistory, type Span } from '../../jobs/timeline.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { jsonIn, numberIn } from '../records.ts';
import type { LuaList } from '../scripts.ts';
import { SAVINGS_FIELDS, type SavingsSums } from './savings.ts';

export const SPEND_FIELDS = [
  'input_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'output_tokens',
  'nano_usd',
  'unpriced_calls',
] as const;
/** These are whole numbers, so that they add up exactly. */
export type Spend = Record<(typeof SPEND_FIELDS)[number], number>;

export const PARTS_OF_RUNNING = [
  'gate',
  'gate_budget',
  'gate_provider',
  'gate_rate_limit',
  'model',
  'setup',
  'transform',
  'tools',
  'checks',
  'verify',
  'landing',
] as const;
/** Each of these has a time total. */
const CLOCKS = [...WAITS, 'running', ...PARTS_OF_RUNNING] as const;
export type Clock = (typeof CLOCKS)[number];

/** Holds the usage and history of one job, without its children. */
export interface JobStats {
  id: string;
  key: string | null;
  agent: string;
  state: JobState;
  /** Each runs from a start of the job to its next end, or to now. */
  spans: Span[];
  ms: Record<Clock, number>;
  spend: Spend;
  turns: number;
  lostCalls: number;
  /** Counts how often the job resumed after its worker died. */
  rescues: number;
  /** Counts the job's commits that are on the branch. */
  landings: number;
  /** Counts how often the job was sent back or reverted after it had landed, other than sent back by a user. */
  rounds: number;
  escalations: number;
  /** Lists the reasons of the job's errors, oldest first. */
  reasons: Reason[];
  /** Lists the reasons of the failures that spent no attempt. */
  earlyFailures: Reason[];
}

/** Lists a submitted job, and then its descendants. */
export type JobTreeStats = [JobStats, ...JobStats[]];

export interface Reports {
  trees(batchId: string): AsyncGenerator<JobTreeStats>;
  /** Returns the figures of the hidden job that runs the batch's `final_verify`, once that job has been queued. */
  check(batchId: string): Promise<JobStats | undefined>;
  /** The keys of the map are `provider/model`. */
  spendByModel(batchId: string): Promise<Map<string, Spend>>;
  savings(batchId: string): Promise<SavingsSums>;
  /** Returns the pauses of the batch and of the fleet, which may overlap. */
  pauses(batchId: string): Promise<Span[]>;
}

type StatsRecord = { id: string; agent: string; state: JobState } & Partial<Record<string, string>>;
interface StatsPage {
  trees: LuaList<LuaList<StatsRecord>>;
  now: number;
  last?: number;
}

/** A page takes only a few milliseconds, because Redis serves no other client while a script runs. */
const PAGE = { limit: 250, max_bytes: 1024 * 1024 };
const fields = [
  ...SPEND_FIELDS,
  'turns',
  'lost_calls',
  'rescues',
  'round',
  'sent_back',
  'state_history',
  'escalations',
  'early_failures',
  ...CLOCKS.map((clock) => `ms_${clock}`),
];

/** Builds a record with a number for each name. */
export function numbersFor<Name extends string>(
  names: readonly Name[],
  of: (name: Name) => number,
): Record<Name, number> {
  const numbers = {} as Record<Name, number>;
  for (const name of names) numbers[name] = of(name);
  return numbers;
}

/** Includes the time since the job's last transition, which lua/lib/jobs/job-state.lua adds only at the next one. */
function clocksIn(record: StatsRecord, now: number): JobStats['ms'] {
  const ms = numbersFor(CLOCKS, (clock) => numberIn(record, `ms_${clock}`));
  const activity = record.state === 'running' ? 'running' : WAITS.find((wait) => wait === record.waiting_on);
  if (!activity || !record.moved_at) return ms;
  const since = Number(record.moved_at);
  const wokeAt = Math.max(since, Math.min(now, Number(record.wake_at ?? now)));
  ms[activity] += wokeAt - since;
  const pausedMs = numberIn(record, 'paused_in_wait_ms');
  ms.slot += Math.max(0, now - wokeAt) - pausedMs;
  ms.paused += pausedMs;
  return ms;
}

const spansIn = ({ started_at, ended_at, state_history = '' }: StatsRecord, now: number): Span[] =>
  started_at ? activeSpansOf(parseStateHistory(state_history), [Number(started_at), Number(ended_at ?? now)]) : [];

const toStats = (record: StatsRecord, now: number): JobStats => ({
  id: record.id,
  key: record.key ?? null,
  agent: record.agent,
  state: record.state,
  spans: spansIn(record, now),
  ms: clocksIn(record, now),
  spend: numbersFor(SPEND_FIELDS, (field) => numberIn(record, field)),
  turns: numberIn(record, 'turns'),
  lostCalls: numberIn(record, 'lost_calls'),
  rescues: numberIn(record, 'rescues'),
  landings: numberIn(record, 'landings'),
  rounds: numberIn(record, 'round') - numberIn(record, 'sent_back'),
  escalations: numberIn(record, 'escalations'),
  reasons: (record.reasons?.split(' ') ?? []) as Reason[],
  earlyFailures: jsonIn(record, 'early_failures') ?? [],
});

export function createReports({ redis, run }: StoreContext): Reports {
  async function read(query: object): Promise<{ trees: JobTreeStats[]; last: number | undefined }> {
    const { trees, now, last } = await run<StatsPage>('views/read-job-stats', { fields, ...query });
    const lists = Object.values(trees).map((tree) => Object.values(tree).map((job) => toStats(job, now)));
    return { trees: lists.filter((list): list is JobTreeStats => list.length > 0), last };
  }

  return {
    async *trees(batch_id) {
      for (let after: number | undefined = 0; after !== undefined; ) {
        const { trees, last } = await read({ batch_id, after, ...PAGE });
        yield* trees;
        after = last;
      }
    },

    check: async (batchId) => (await read({ id: finalVerifyId(batchId) })).trees[0]?.[0],

    async spendByModel(batchId) {
      const sums = await redis.hgetall(key('batch', batchId, 'models'));
      const routeKeys = Object.keys(sums).map((name) => name.slice(name.indexOf(' ') + 1));
      return new Map(
        routeKeys.map((routeKey) => [
          routeKey,
          numbersFor(SPEND_FIELDS, (field) => numberIn(sums, `${field} ${routeKey}`)),
        ]),
      );
    },

    async pauses(batchId) {
      // lua/lib/scheduling/pauses.lua describes the format.
      const logs = await Promise.all([key('batch', batchId), key('limits')].map((name) => redis.hget(name, 'pauses')));
      return logs
        .map((log) => JSON.parse(log ?? '[]') as number[])
        .flatMap((times) =>
          times.flatMap((from, at): Span[] => (at % 2 === 0 ? [[from, times[at + 1] ?? Date.now()]] : [])),
        );
    },

    async savings(batchId) {
      const sums = await redis.hmget(key('batch', batchId), ...SAVINGS_FIELDS);
      return numbersFor(SAVINGS_FIELDS, (field) => Number(sums[SAVINGS_FIELDS.indexOf(field)] ?? 0));
    },
  };
}
