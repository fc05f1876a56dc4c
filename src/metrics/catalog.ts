export interface Metric {
  type: 'gauge' | 'counter' | 'histogram';
  help: string;
  labels: string[];
}

const declare =
  (type: Metric['type']) =>
  (help: string, ...labels: string[]): Metric => ({ type, help, labels });
const [gauge, counter, histogram] = [declare('gauge'), declare('counter'), declare('histogram')];

const ROUTE = ['provider', 'model'];
const BUCKET = [...ROUTE, 'dimension', 'source'];

/** Every fleet metric. The Grafana dashboards build their queries from it, so a wrong name there fails to compile. */
export const CATALOG = {
  sluice_jobs: gauge('Retained jobs', 'state'),
  sluice_jobs_waiting: gauge('Jobs that are waiting', 'waiting_on'),
  sluice_concurrency_limit: gauge('The maximum number of running jobs'),
  sluice_paused: gauge('1 while the whole fleet is paused'),
  sluice_workers: gauge('Workers that hold a lease'),
  sluice_jobs_finished_total: counter('Jobs that ended', 'state'),
  sluice_job_retries_total: counter('Failed attempts that were retried', 'reason'),
  sluice_job_failures_total: counter(
    'Failed attempts and rejected landings, whether or not they were retried',
    'reason',
  ),
  sluice_results_total: counter('Submitted jobs that succeeded: clean, flagged or unchanged', 'category'),
  sluice_flags_total: counter('Submitted jobs that succeeded with a kind of flag', 'kind'),
  sluice_transformed_jobs_total: counter('Jobs that succeeded through their transform, without the agent'),
  sluice_escalations_total: counter('Moves of a job to the next model of its escalate list'),
  sluice_job_resumes_total: counter('Attempts that resumed from a checkpoint'),
  sluice_landings_total: counter('Jobs whose work landed on a branch'),
  sluice_conflicts_total: counter('Attempts that ended in a merge conflict'),
  sluice_queue_wait_seconds: histogram('How long an attempt waited for a slot'),
  sluice_job_duration_seconds: histogram('The time from the first start of a job to its end', 'state'),

  sluice_batches_stopped: gauge(
    'Batches that are paused by a user, after a canary or after early deaths, or are incomplete',
    'cause',
  ),
  sluice_syncs_total: counter('Attempts to merge a base into a result branch: done, resolving or failed', 'state'),
  sluice_publications_total: counter('Publications that ended: done or failed', 'state'),

  sluice_dead_letters: gauge('Jobs in the dead-letter queue'),
  sluice_dead_letters_by_reason: gauge('Jobs in the dead-letter queue, by failure reason', 'reason'),
  sluice_dead_letter_oldest_age_seconds: gauge('The age of the oldest dead letter, or 0 if there is none'),

  sluice_provider_parked: gauge(
    '1 while the provider is parked for an exhausted quota, a rejected key or an outage',
    'provider',
  ),
  sluice_model_calls_in_flight: gauge('Model calls in progress', 'provider'),
  sluice_bucket_level: gauge('What is left in a rate-limit bucket. Negative when it is overdrawn', ...BUCKET),
  sluice_bucket_capacity: gauge('The capacity of a rate-limit bucket', ...BUCKET),
  sluice_bucket_limit_per_minute: gauge('The rate limit that refills a bucket', ...BUCKET),
  sluice_learnt_calls_per_second: gauge(
    'The pace of calls after a throttled call or a cold start, while there is one',
    ...ROUTE,
  ),
  sluice_learnt_max_in_flight: gauge('The cap on calls at once that throttled calls have shown', ...ROUTE),
  sluice_learnt_window_calls_per_second: gauge(
    'The calls that the provider served in a learnt window, per second of it',
    ...ROUTE,
  ),
  sluice_model_calls_total: counter('Calls to models', ...ROUTE, 'outcome'),
  sluice_gate_wait_seconds: histogram('How long a call waited at the gate', 'provider'),
  sluice_call_latency_seconds: histogram('The time from the admission of a call to its end', 'provider'),

  sluice_tokens_total: counter('Tokens that providers reported', ...ROUTE, 'type'),
  sluice_tokens_lost_total: counter('Tokens of calls that were cut off, and so had to be repeated', ...ROUTE),
  sluice_tokens_saved_total: counter('Tokens that resumed jobs did not pay for again'),
  sluice_model_cost_usd_total: counter('The cost of the reported tokens, where it is known', ...ROUTE),
  sluice_cost_usd_total: counter('The known cost of all calls'),
  sluice_unpriced_calls_total: counter('Calls whose price is unknown, which every cost leaves out'),
  sluice_review_cost_usd_total: counter('The part of the known cost that reviewers used'),
  sluice_cache_hit_ratio: gauge('Cache reads, as a share of all tokens that the model has read so far', ...ROUTE),
  sluice_saved_usd: gauge(
    'Dollars saved so far, where prices are known. The basis is measured or estimated, and a loss is negative',
    'by',
    'basis',
  ),

  sluice_client_calls_total: counter('Calls to models with client keys, by the name of the key', 'client'),
  sluice_client_tokens_total: counter('The part of the reported tokens that client keys used', 'client', 'type'),
  sluice_client_cost_usd_total: counter('The part of the known cost that client keys used', 'client'),

  sluice_daily_budget_usd: gauge('The daily budget in dollars, if there is one'),
  sluice_daily_budget_tokens: gauge('The daily budget in tokens, if there is one'),
  sluice_daily_spent_usd: gauge('Dollars that count against the budget today'),
  sluice_daily_spent_tokens: gauge('Tokens that count against the budget today'),
  sluice_budget_spent_ratio: gauge(
    'The fraction spent of the daily budget, and the highest fraction among running batches. 0 if there is no budget',
    'budget',
    'unit',
  ),

  sluice_notifications_total: counter('Requests to receivers: delivered, failed or dropped', 'receiver', 'outcome'),
  sluice_notifications_pending: gauge('Events that a receiver has not yet been told of', 'receiver'),
  sluice_receiver_failing: gauge('1 if the last request to a receiver of notifications failed', 'receiver'),
} satisfies Record<string, Metric>;

export type MetricName = keyof typeof CATALOG;

/** One line of a scrape. The label values are in the order of the catalog's label names. */
export interface Sample {
  labels: string[];
  value: number;
  /** Set for histograms. A `_bucket` sample has its upper bound as an extra, last label. */
  suffix?: '_bucket' | '_sum' | '_count';
}
