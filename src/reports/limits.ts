import { z } from 'zod';
import type { Config } from '../config/config.ts';
import { fleetLimitsOf } from '../config/fleet.ts';
import { createCalendar } from '../gate/calendar.ts';
import { clientKeySchema } from '../jobs/client-key.ts';
import { unconfirmedSchema, usageSchema } from '../jobs/job.ts';
import { type Rates, ratesSchema } from '../jobs/rates.ts';
import { WAITS } from '../jobs/states.ts';
import { DIMENSIONS } from '../providers/types.ts';
import type { PoolState } from '../store/gate/calls.ts';
import type { Store } from '../store/store.ts';

const time = z.iso.datetime();

const poolSchema = ratesSchema.extend({
  in_flight: z.int(),
  buckets: z.array(
    z.object({
      dimension: z.enum(DIMENSIONS),
      source: z.enum(['configured', 'learnt']),
      per_minute: z.number(),
      capacity: z.number(),
      level: z.number().describe('Negative when the bucket is overdrawn'),
    }),
  ),
});

const modelSchema = poolSchema.extend({
  calls_per_second: z
    .number()
    .nullable()
    .describe('The adaptive rate that all workers share, after a throttled call or a cold start'),
  resume_at: time.nullable().describe('When the pause after a 429 or 529 ends'),
  learnt_max_in_flight: z.int().nullable().describe('The cap on calls at once that throttled calls have shown'),
  learnt_window: z
    .object({ seconds: z.number(), requests: z.int(), tokens: z.int() })
    .nullable()
    .describe('The fixed or sliding window that throttled calls have shown, and what the provider served in one'),
});

const providerSchema = poolSchema.extend({
  parked: z.object({ waiting_on: z.enum(WAITS), detail: z.string(), since: time, wake_at: time }).nullable(),
  models: z.record(z.string(), modelSchema),
});

export const limitsViewSchema = z.object({
  max_concurrent: z.int(),
  running: z.int(),
  paused: z.boolean(),
  daily_budget_usd: z.number().nullable(),
  daily_budget_tokens: z.int().nullable(),
  today: z.object({ date: z.string(), usage: usageSchema, unconfirmed: unconfirmedSchema }),
  providers: z.record(z.string(), providerSchema),
  client_keys: z.array(clientKeySchema),
  overrides: z.record(z.string(), z.unknown()).describe('The limits that override the config file'),
});
export type LimitsView = z.infer<typeof limitsViewSchema>;

const toTime = (ms: number): string => new Date(ms).toISOString();

function poolView(pool: PoolState, rates: Rates | undefined): z.infer<typeof poolSchema> {
  const buckets = Object.values(pool.buckets).map(({ dimension, source, per_minute, capacity, level }) => ({
    dimension,
    source,
    per_minute,
    capacity: Math.round(capacity * 10) / 10,
    level: Math.floor(level * 10) / 10,
  }));
  return { ...rates, in_flight: pool.in_flight, buckets };
}

function windowView({ period, requests, tokens }: NonNullable<PoolState['window']>) {
  return { seconds: Math.round(period / 100) / 10, requests, tokens: Math.round(tokens) };
}

/** Returns the limits in force, with the limits that the gate has learned and its current state. */
export async function readLimits(store: Store, config: Config): Promise<LimitsView> {
  const date = createCalendar(config.timezone).dayAt(Date.now());
  const [state, pools, spent, snapshot, clientKeys] = await Promise.all([
    store.limits.read(),
    store.calls.pools(),
    store.calls.spentOn(date),
    store.maintenance.readMetrics(date),
    store.clientKeys.list(),
  ]);
  const limits = state?.inForce ?? fleetLimitsOf(config);

  const modelsOf = (provider: string) =>
    pools.flatMap((pool) => {
      if (pool.provider !== provider || pool.model === undefined) return [];
      const view = {
        ...poolView(pool, limits.providers[provider]?.models?.[pool.model]),
        calls_per_second: pool.calls_per_second === undefined ? null : Number(pool.calls_per_second.toPrecision(3)),
        resume_at: pool.resume_at === undefined ? null : toTime(pool.resume_at),
        learnt_max_in_flight: pool.in_flight_limit ?? null,
        learnt_window: pool.window ? windowView(pool.window) : null,
      };
      return [[pool.model, view] as const];
    });

  const providers = pools
    .filter((pool) => pool.model === undefined)
    .sort((a, b) => a.provider.localeCompare(b.provider))
    .map((pool) => {
      const { provider, parked } = pool;
      const view = {
        ...poolView(pool, limits.providers[provider]),
        parked: parked
          ? {
              waiting_on: parked.on,
              detail: parked.detail,
              since: toTime(parked.since),
              wake_at: toTime(parked.probe_at),
            }
          : null,
        models: Object.fromEntries(modelsOf(provider)),
      };
      return [provider, view] as const;
    });

  return {
    max_concurrent: limits.max_concurrent,
    running: snapshot.jobs.running,
    paused: limits.paused,
    daily_budget_usd: limits.daily_budget_usd ?? null,
    daily_budget_tokens: limits.daily_budget_tokens ?? null,
    today: { date, ...spent },
    providers: Object.fromEntries(providers),
    client_keys: clientKeys,
    overrides: state?.overrides ?? {},
  };
}
