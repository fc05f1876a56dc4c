import { type HistoryPoint, RANGE_NAMES, RANGES, type RangeName, type UsageHistory } from '../../jobs/history.ts';
import { fromNanoUsd, NO_TOKENS } from '../../jobs/usage.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';

/** Records the fleet's usage over time. It samples the metrics' counters, so it adds no work to a model call. */
export interface History {
  sample(): Promise<void>;
  read(range: RangeName): Promise<UsageHistory>;
}

type StoredPoint = { at: number; nano_usd?: number } & Partial<Omit<HistoryPoint, 'at' | 'cost_usd'>>;

const NO_CALLS = { served_calls: 0, throttled_calls: 0, failed_calls: 0, cancelled_calls: 0, unpriced_calls: 0 };

const SAMPLING = {
  ranges: RANGE_NAMES.map((name) => ({ name, step_ms: RANGES[name].stepSeconds * 1000, points: RANGES[name].points })),
  outcomes: {
    ok: 'served_calls',
    rate: 'throttled_calls',
    ramp: 'throttled_calls',
    overloaded: 'throttled_calls',
    no_capacity: 'throttled_calls',
    quota: 'throttled_calls',
    cancelled: 'cancelled_calls',
  },
};

const toPoint = ({ at, nano_usd = 0, ...figures }: StoredPoint): HistoryPoint => ({
  at: new Date(at).toISOString(),
  ...NO_TOKENS,
  cost_usd: fromNanoUsd(nano_usd),
  ...NO_CALLS,
  ...figures,
});

export function createHistory({ redis, run }: StoreContext): History {
  return {
    sample: () => run('views/sample-usage', SAMPLING),

    async read(range) {
      const { stepSeconds, points } = RANGES[range];
      const [members, [now = 0]] = await Promise.all([redis.zrange(key('history', range), 0, '-1'), redis.time()]);
      const stored = new Map(members.map((json) => JSON.parse(json) as StoredPoint).map((point) => [point.at, point]));
      const first = Math.floor(Number(now) / stepSeconds) - points + 1;
      const times = Array.from({ length: points }, (_, index) => (first + index) * stepSeconds * 1000);
      return { step_seconds: stepSeconds, points: times.map((at) => toPoint(stored.get(at) ?? { at })) };
    },
  };
}
