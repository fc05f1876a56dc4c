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

/** Every metric of the fleet. The dashboards build their queries from it, so a wrong name there does not compile. */
export const CATALOG = {
  sluice_jobs: gauge('Jobs that are kept', 'state'),
  sluice_jobs_waiting: gauge('Jobs that are waiting', 'waiting_on'),
  sluice_concurrency_limit: gauge('The cap on running jobs'),
  sluice_paused: gauge('1 while the whole fleet is paused'),
  sluice_workers: gauge('Workers that hold a lease'),
  sluice_jobs_finished_total: counter('Jobs that ended', 'state'),
  sluice_job_retries_total: counter('Failed attempts that were followed by another', 'reason'),
  sluice_job_resumes_total: counter('Attempts that went on from a checkpoint'),
  sluice_landings_total: counter('Jobs whose work landed on a branch'),
  sluice_conflicts_total: counter('Attempts that ended in a merge conflict'),
  sluice_queue_wait_seconds: histogram('How long an attempt waited for a slot'),
  sluice_job_duration_seconds: histogram('From the first start of a job to its end', 'state'),

  sluice_dead_letters: gauge('Jobs in the dead-letter queue'),
  sluice_dead_letters_by_reason: gauge('Jobs in the dead-letter queue, by what they died of', 'reason'),
  sluice_dead_letter_oldest_age_seconds: gauge('How long ago its oldest entry died, or 0 if it is empty'),

  sluice_provider_parked: gauge('1 while a spent quota, a rejected key or an outage keeps calls away', 'provider'),
  sluice_model_calls_in_flight: gauge('Calls that are open', 'provider'),
  sluice_bucket_level: gauge('What a rate limit has left to give, negative while it is in debt', ...BUCKET),
  sluice_bucket_capacity: gauge('What a full bucket holds', ...BUCKET),
  sluice_bucket_limit_per_minute: gauge('The rate limit that refills a bucket', ...BUCKET),
  sluice_model_calls_total: counter('Calls to models', ...ROUTE, 'outcome'),
  sluice_gate_wait_seconds: histogram('How long a call waited at the gate', 'provider'),
  sluice_call_latency_seconds: histogram('From the admission of a call to its end', 'provider'),

  sluice_tokens_total: counter('Tokens that providers reported', ...ROUTE, 'type'),
  sluice_tokens_lost_total: counter('Tokens of calls that were cut off, and so had to be repeated', ...ROUTE),
  sluice_tokens_saved_total: counter('Tokens that resumed jobs did not pay for again'),
  sluice_model_cost_usd_total: counter('The cost of the reported tokens, where it is known', ...ROUTE),
  sluice_cost_usd_total: counter('The known cost of all calls'),

  sluice_daily_budget_usd: gauge('The daily budget in dollars, if there is one'),
  sluice_daily_budget_tokens: gauge('The daily budget in tokens, if there is one'),
  sluice_daily_spent_usd: gauge('Dollars that count against the budget today'),
  sluice_daily_spent_tokens: gauge('Tokens that count against the budget today'),
  sluice_budget_spent_ratio: gauge(
    'The share spent of the daily budget, and the highest among running batches, or 0 with no budget',
    'budget',
    'unit',
  ),
} satisfies Record<string, Metric>;

export type MetricName = keyof typeof CATALOG;

/** One line of a scrape. Its labels' values are in the catalog's order. */
export interface Sample {
  labels: string[];
  value: number;
  /** Which of a histogram's lines it is. A bucket's bound follows the other labels. */
  suffix?: '_bucket' | '_sum' | '_count';
}
