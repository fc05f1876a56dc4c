import { sumBy } from '../jobs/collections.ts';
import { FLAG_KINDS } from '../jobs/flags.ts';
import type { ReceiverStatus } from '../jobs/notifications.ts';
import type { FleetLimits } from '../jobs/rates.ts';
import { RESULT_CATEGORIES } from '../jobs/result-counts.ts';
import { isRetryable, REASONS } from '../jobs/states.ts';
import { fromNanoUsd } from '../jobs/usage.ts';
import type { PoolState } from '../store/gate/calls.ts';
import type { MetricsSnapshot } from '../store/jobs/maintenance.ts';
import type { MetricName, Sample } from './catalog.ts';
import { sampleClients } from './clients.ts';
import { readCounter, readHistogram } from './counters.ts';
import { CALL_OUTCOMES, type KnownRoute } from './known-labels.ts';
import { cacheHitRatios, savedUsd } from './savings.ts';

const TOKEN_TYPES = ['input', 'output', 'cache_read', 'cache_write'];
const FINAL_RUN_STATES = ['succeeded', 'dead', 'cancelled'];
const STOP_CAUSES = ['user', 'canary', 'deaths', 'incomplete'];
const CHECKED_CATEGORIES = RESULT_CATEGORIES.filter((category) => category !== 'unchecked');

const unlabeled = (value: number | undefined): Sample[] => (value === undefined ? [] : [{ labels: [], value }]);
const byLabel = (values: Record<string, number>): Sample[] =>
  Object.entries(values)
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([label, value]) => ({ labels: [label], value }));
const asLabelSets = (values: readonly string[]): string[][] => values.map((value) => [value]);
const share = (spent: number, budget: number | undefined): number => (budget ? spent / budget : 0);

/**
 * Returns the samples of every metric in the catalog. The values come from Redis, so they survive any process's exit.
 */
export function sampleFleet(
  snapshot: MetricsSnapshot,
  limits: FleetLimits,
  routes: KnownRoute[],
  receivers: ReceiverStatus[],
): Record<MetricName, Sample[]> {
  const { dead_letters: deadLetters, spent_today: today, batch_shares: batches } = snapshot;
  const pools = Object.values(snapshot.pools);
  const providers = pools.filter(({ model }) => model === undefined);
  const providerLabels = asLabelSets(providers.map(({ provider }) => provider));

  const total = (source: string) => unlabeled(Number(snapshot.counters[source] ?? 0));
  const routesWith = (values: string[]) => routes.flatMap((route) => values.map((value) => [...route, value]));
  const byProvider = (read: (pool: PoolState) => number) =>
    providers.map((pool) => ({ labels: [pool.provider], value: read(pool) }));
  const byModel = (read: (pool: PoolState) => number | undefined) =>
    pools.flatMap((pool) => {
      const value = read(pool);
      return pool.model === undefined || value === undefined ? [] : { labels: [pool.provider, pool.model], value };
    });
  const byBucket = (field: 'level' | 'capacity' | 'per_minute') =>
    pools.flatMap(({ provider, model = '', buckets }) =>
      Object.values(buckets).map((bucket) => ({
        labels: [provider, model, bucket.dimension, bucket.source],
        value: bucket[field],
      })),
    );
  const nanoUsd = readCounter(snapshot, 'nano_usd', routes);
  const tokens = readCounter(snapshot, 'tokens', routesWith(TOKEN_TYPES));

  return {
    sluice_jobs: byLabel(snapshot.jobs),
    sluice_jobs_waiting: byLabel(snapshot.waiting),
    sluice_concurrency_limit: unlabeled(limits.max_concurrent),
    sluice_paused: unlabeled(Number(limits.paused)),
    sluice_workers: unlabeled(snapshot.workers),
    sluice_jobs_finished_total: readCounter(snapshot, 'jobs_finished', asLabelSets([...FINAL_RUN_STATES, 'skipped'])),
    sluice_job_retries_total: readCounter(snapshot, 'job_retries', asLabelSets(REASONS.filter(isRetryable))),
    sluice_job_failures_total: readCounter(snapshot, 'job_failures', asLabelSets(REASONS)),
    sluice_results_total: readCounter(snapshot, 'results', asLabelSets(CHECKED_CATEGORIES)),
    sluice_flags_total: readCounter(snapshot, 'flags', asLabelSets(FLAG_KINDS)),
    sluice_transformed_jobs_total: total('transformed_jobs'),
    sluice_escalations_total: total('escalations'),
    sluice_job_resumes_total: total('job_resumes'),
    sluice_landings_total: total('landings'),
    sluice_conflicts_total: total('conflicts'),
    sluice_queue_wait_seconds: readHistogram(snapshot, 'queue_wait', [[]]),
    sluice_job_duration_seconds: readHistogram(snapshot, 'job_duration', asLabelSets(FINAL_RUN_STATES)),

    sluice_batches_stopped: STOP_CAUSES.map((cause) => ({
      labels: [cause],
      value: Number(snapshot.stopped[cause] ?? 0),
    })),
    sluice_syncs_total: readCounter(snapshot, 'syncs', asLabelSets(['done', 'resolving', 'failed'])),
    sluice_publications_total: readCounter(snapshot, 'publications', asLabelSets(['done', 'failed'])),

    sluice_dead_letters: unlabeled(deadLetters.size),
    sluice_dead_letters_by_reason: byLabel(deadLetters.by_reason),
    sluice_dead_letter_oldest_age_seconds: unlabeled(deadLetters.oldest_ms / 1000),

    sluice_provider_parked: byProvider(({ parked }) => (parked ? 1 : 0)),
    sluice_model_calls_in_flight: byProvider(({ in_flight }) => in_flight),
    sluice_bucket_level: byBucket('level'),
    sluice_bucket_capacity: byBucket('capacity'),
    sluice_bucket_limit_per_minute: byBucket('per_minute'),
    sluice_learnt_calls_per_second: byModel(({ calls_per_second }) => calls_per_second),
    sluice_learnt_max_in_flight: byModel(({ in_flight_limit }) => in_flight_limit),
    sluice_learnt_window_calls_per_second: byModel(({ window }) => window && (1000 * window.requests) / window.period),
    sluice_model_calls_total: readCounter(snapshot, 'model_calls', routesWith(CALL_OUTCOMES)),
    sluice_gate_wait_seconds: readHistogram(snapshot, 'gate_wait', providerLabels),
    sluice_call_latency_seconds: readHistogram(snapshot, 'call_latency', providerLabels),

    sluice_tokens_total: tokens,
    sluice_tokens_lost_total: readCounter(snapshot, 'tokens_lost', routes),
    sluice_tokens_saved_total: total('tokens_saved'),
    sluice_model_cost_usd_total: nanoUsd.map(({ labels, value }) => ({ labels, value: fromNanoUsd(value) })),
    sluice_cost_usd_total: unlabeled(fromNanoUsd(sumBy(nanoUsd, ({ value }) => value))),
    sluice_unpriced_calls_total: total('unpriced_calls'),
    sluice_review_cost_usd_total: unlabeled(fromNanoUsd(Number(snapshot.counters.review_nano_usd ?? 0))),
    sluice_cache_hit_ratio: cacheHitRatios(tokens),
    sluice_saved_usd: savedUsd(snapshot),

    ...sampleClients(snapshot),

    sluice_daily_budget_usd: unlabeled(limits.daily_budget_usd),
    sluice_daily_budget_tokens: unlabeled(limits.daily_budget_tokens),
    sluice_daily_spent_usd: unlabeled(fromNanoUsd(today.nano_usd)),
    sluice_daily_spent_tokens: unlabeled(today.tokens),
    sluice_budget_spent_ratio: [
      { labels: ['daily', 'usd'], value: share(fromNanoUsd(today.nano_usd), limits.daily_budget_usd) },
      { labels: ['daily', 'tokens'], value: share(today.tokens, limits.daily_budget_tokens) },
      { labels: ['batch', 'usd'], value: batches.nano_usd },
      { labels: ['batch', 'tokens'], value: batches.tokens },
    ],

    sluice_notifications_total: receivers.flatMap(({ name, deliveries }) =>
      Object.entries(deliveries).map(([outcome, value]) => ({ labels: [name, outcome], value })),
    ),
    sluice_notifications_pending: receivers.map(({ name, pending }) => ({ labels: [name], value: pending })),
    sluice_receiver_failing: receivers.map(({ name, failure }) => ({ labels: [name], value: failure ? 1 : 0 })),
  };
}
