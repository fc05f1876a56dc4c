import { board, graph, stat } from './panels.ts';
import { current, inRange, perMinute, quantile } from './queries.ts';

const running = current('sluice_jobs', { where: 'state="running"' });

const moving = [
  [
    stat('Running', running, { description: 'Jobs that hold a slot' }),
    stat('Queued', current('sluice_jobs', { where: 'state="queued"' }), {
      description: 'Jobs that are yet to run or go on',
    }),
    stat('Succeeded', `round(${inRange('sluice_jobs_finished_total', { where: 'state="succeeded"' })})`, {
      description: 'In the time shown',
    }),
    stat('Workers', current('sluice_workers'), {
      description: 'Workers that hold a lease',
      colors: [
        [0, 'red'],
        [1, 'green'],
      ],
    }),
    stat('Dead letters', current('sluice_dead_letters'), {
      description: '`sluice dlq` says why, and the likely mend',
      colors: [[1, 'orange']],
    }),
    stat('Oldest dead letter', current('sluice_dead_letter_oldest_age_seconds'), {
      description: 'How long ago it died',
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
      { description: 'Failed attempts that got another, and attempts that went on from a checkpoint' },
    ),
    graph(
      'Dead letters by reason',
      { '{{reason}}': current('sluice_dead_letters_by_reason', { by: ['reason'] }) },
      { description: 'They stay until they are retried, skipped or dropped', stacked: true },
    ),
    graph(
      'Landings and conflicts a minute',
      { landings: perMinute('sluice_landings_total'), conflicts: perMinute('sluice_conflicts_total') },
      { description: 'Many conflicts mean that jobs need scopes' },
    ),
  ],
];

const waiting = [
  [
    graph(
      'Waiting jobs by cause',
      { '{{waiting_on}}': current('sluice_jobs_waiting', { by: ['waiting_on'] }) },
      { description: 'Only `slot` is helped by a higher cap', stacked: true },
    ),
    graph(
      'Wait for a slot',
      { median: quantile(0.5, 'sluice_queue_wait_seconds'), p95: quantile(0.95, 'sluice_queue_wait_seconds') },
      { description: 'Of the attempts that started. 0 while none does', unit: 's' },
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
      description: 'In the time shown, where prices are known',
      unit: 'currencyUSD',
    }),
    stat('Spent today', current('sluice_daily_spent_usd'), {
      description: 'As the daily budget counts it, with the most that cut calls may have cost',
      unit: 'currencyUSD',
    }),
    stat('Tokens saved by resuming', inRange('sluice_tokens_saved_total'), {
      description: 'What starting again would have thrown away, in the time shown',
    }),
    stat('Tokens lost', inRange('sluice_tokens_lost_total'), {
      description: 'To calls that were cut off and repeated, in the time shown',
    }),
  ],
  [
    graph(
      'Cost an hour',
      { cost: `60 * ${perMinute('sluice_cost_usd_total')}` },
      { description: 'At the pace of the moment', unit: 'currencyUSD' },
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

/** The same names come from every program that Prometheus scrapes, itself included. */
const ofEachApi = (query: string): string => `${query} and on (job, instance) sluice_workers`;

const processes = [
  [
    graph(
      'Memory',
      { '{{instance}}': ofEachApi('process_resident_memory_bytes') },
      { description: 'Resident, without its workers', unit: 'bytes' },
    ),
    graph(
      'CPU',
      { '{{instance}}': ofEachApi('rate(process_cpu_seconds_total[$__rate_interval])') },
      { description: 'Of one core', unit: 'percentunit' },
    ),
    graph(
      'Event loop delay',
      { '{{instance}}': ofEachApi('nodejs_eventloop_lag_p99_seconds') },
      { description: 'The 99th percentile. An idle process shows about 10 ms', unit: 's' },
    ),
  ],
];

export const overview = board('sluice-overview', 'Sluice: overview', {
  'Are we moving?': moving,
  'What are we waiting on?': waiting,
  'What does it cost?': cost,
  'API processes': processes,
});
