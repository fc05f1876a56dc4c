import { buildDashboard, graph, stat } from './panels.ts';
import { current, inRange, perMinute, quantile } from './queries.ts';

const running = current('sluice_jobs', { where: 'state="running"' });

const throughput = [
  [
    stat('Running', running, { description: 'Jobs that hold a slot' }),
    stat('Queued', current('sluice_jobs', { where: 'state="queued"' }), {
      description: 'Jobs that are waiting to start or resume',
    }),
    stat('Succeeded', `round(${inRange('sluice_jobs_finished_total', { where: 'state="succeeded"' })})`, {
      description: 'In the selected time range',
    }),
    stat('Workers', current('sluice_workers'), {
      description: 'Workers that hold a lease',
      colors: [
        [0, 'red'],
        [1, 'green'],
      ],
    }),
    stat('Dead letters', current('sluice_dead_letters'), {
      description: '`sluice dlq` gives the reasons and the likely fixes',
      colors: [[1, 'orange']],
    }),
    stat('Oldest dead letter', current('sluice_dead_letter_oldest_age_seconds'), {
      description: 'Time since the oldest dead job failed',
      unit: 's',
    }),
  ],
  [
    graph(
      'Running against the cap',
      { running, cap: current('sluice_concurrency_limit') },
      { description: 'Below the cap, more slots would not help' },
    ),
    graph(
      'Jobs ended a minute',
      { '{{state}}': perMinute('sluice_jobs_finished_total', { by: ['state'] }) },
      { description: 'A job that dies and is retried ends more than once', stacked: true },
    ),
    graph(
      'Job duration',
      { median: quantile(0.5, 'sluice_job_duration_seconds'), p95: quantile(0.95, 'sluice_job_duration_seconds') },
      { description: 'From first start to end, waits included. 0 while no job ends', unit: 's' },
    ),
  ],
  [
    graph(
      'Retries and resumes a minute',
      {
        '{{reason}}': perMinute('sluice_job_retries_total', { by: ['reason'] }),
        resumed: perMinute('sluice_job_resumes_total'),
      },
      { description: 'Failed attempts that were retried, and attempts that resumed from a checkpoint' },
    ),
    graph(
      'Dead letters by reason',
      { '{{reason}}': current('sluice_dead_letters_by_reason', { by: ['reason'] }) },
      { description: 'Dead jobs stay until they are retried, skipped or dropped', stacked: true },
    ),
    graph(
      'Landings and conflicts a minute',
      { landings: perMinute('sluice_landings_total'), conflicts: perMinute('sluice_conflicts_total') },
      { description: 'Many conflicts mean that jobs need scopes' },
    ),
  ],
  [
    graph(
      'Successes a minute',
      { '{{category}}': perMinute('sluice_results_total', { by: ['category'] }) },
      { description: '`sluice status --flag any` lists the flagged jobs', stacked: true },
    ),
    graph(
      'Failures a minute',
      { '{{reason}}': perMinute('sluice_job_failures_total', { by: ['reason'] }) },
      { description: 'Includes the work that each check refused', stacked: true },
    ),
  ],
];

const waiting = [
  [
    graph(
      'Waiting jobs by cause',
      { '{{waiting_on}}': current('sluice_jobs_waiting', { by: ['waiting_on'] }) },
      { description: 'A higher cap helps only the jobs that wait on `slot`', stacked: true },
    ),
    graph(
      'Wait for a slot',
      { median: quantile(0.5, 'sluice_queue_wait_seconds'), p95: quantile(0.95, 'sluice_queue_wait_seconds') },
      { description: 'Measured when an attempt starts. 0 while none starts', unit: 's' },
    ),
    graph(
      'Parked or paused',
      {
        '{{provider}} parked': current('sluice_provider_parked', { by: ['provider'] }),
        'fleet paused': current('sluice_paused'),
      },
      { description: '`sluice limits` says why, and until when' },
    ),
  ],
];

const cost = [
  [
    stat('Cost', inRange('sluice_cost_usd_total'), {
      description: 'In the selected time range, where prices are known',
      unit: 'currencyUSD',
    }),
    stat('Spent today', current('sluice_daily_spent_usd'), {
      description: 'Counted against the daily budget, including the most that interrupted calls may have cost',
      unit: 'currencyUSD',
    }),
    stat('Tokens saved by resuming', inRange('sluice_tokens_saved_total'), {
      description: 'Tokens that restarting from scratch would have wasted, in the selected time range',
    }),
    stat('Tokens lost', inRange('sluice_tokens_lost_total'), {
      description: 'Tokens of calls that were cut off and repeated, in the selected time range',
    }),
  ],
  [
    graph(
      'Cost an hour',
      { cost: `60 * ${perMinute('sluice_cost_usd_total')}` },
      { description: 'At the current rate', unit: 'currencyUSD' },
    ),
    graph(
      'Budgets spent',
      { '{{budget}} {{unit}}': current('sluice_budget_spent_ratio', { by: ['budget', 'unit'] }) },
      {
        description: '`batch` is the running batch that is nearest its budget. 0 where there is no budget',
        unit: 'percentunit',
      },
    ),
  ],
];

/** Selects Sluice's API processes, because every program that Prometheus scrapes exports these same metrics. */
const ofEachApi = (query: string): string => `${query} and on (job, instance) sluice_workers`;

const processes = [
  [
    graph(
      'Memory',
      { '{{instance}}': ofEachApi('process_resident_memory_bytes') },
      { description: 'Resident memory of the API process, excluding workers', unit: 'bytes' },
    ),
    graph(
      'CPU',
      { '{{instance}}': ofEachApi('rate(process_cpu_seconds_total[$__rate_interval])') },
      { description: 'As a share of one core', unit: 'percentunit' },
    ),
    graph(
      'Event loop delay',
      { '{{instance}}': ofEachApi('nodejs_eventloop_lag_p99_seconds') },
      { description: 'The 99th percentile. An idle process shows about 10 ms', unit: 's' },
    ),
  ],
];

export const overview = buildDashboard('sluice-overview', 'Sluice: overview', {
  'Are we moving?': throughput,
  'What are we waiting on?': waiting,
  'What does it cost?': cost,
  'API processes': processes,
});
