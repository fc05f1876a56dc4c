import { buildDashboard, graph, stat } from './panels.ts';
import { current, inRange, orNone, perMinute } from './queries.ts';

const CHECK_REASONS = 'scope_violation|no_changes|flagged|invalid_output|verify_failed|review_rejected';

const quality = [
  [
    stat('Clean', `round(${inRange('sluice_results_total', { where: 'category="clean"' })})`, {
      description: 'Jobs that changed files and raised no flag, in the selected time range',
    }),
    stat('Flagged', `round(${inRange('sluice_results_total', { where: 'category="flagged"' })})`, {
      description: 'In the selected time range. `sluice status --flag any` lists them',
      colors: [[1, 'orange']],
    }),
    stat(
      'Caught by checks',
      `round(${inRange('sluice_job_failures_total', { where: `reason=~"${CHECK_REASONS}"` })})`,
      {
        description: 'How often a check refused work, in the selected time range',
      },
    ),
    stat('Batches that need you', current('sluice_batches_stopped', { where: 'cause!="user"' }), {
      description: 'Incomplete, or paused after a canary or early failures. `sluice status` lists them',
      colors: [[1, 'orange']],
    }),
  ],
  [
    graph(
      'Flags a minute',
      { '{{kind}}': perMinute('sluice_flags_total', { by: ['kind'] }) },
      { description: 'Jobs that succeeded with each kind of flag', stacked: true },
    ),
    graph(
      'Work refused a minute',
      { '{{reason}}': perMinute('sluice_job_failures_total', { by: ['reason'], where: `reason=~"${CHECK_REASONS}"` }) },
      { description: 'By the check that refused it. The agent is told why, and may try again', stacked: true },
    ),
    graph(
      'Stopped batches',
      { '{{cause}}': current('sluice_batches_stopped', { by: ['cause'] }) },
      { description: 'Paused by a `user`, after a `canary` or after early `deaths`, or `incomplete`', stacked: true },
    ),
  ],
];

const savings = [
  [
    graph(
      'Saved so far',
      { '{{by}} {{basis}}': orNone(current('sluice_saved_usd', { by: ['by', 'basis'] }), 'by') },
      { description: 'Where prices are known. A loss is negative', unit: 'currencyUSD' },
    ),
    graph(
      'Transforms and escalations a minute',
      {
        'done by a transform alone': perMinute('sluice_transformed_jobs_total'),
        'moved to the next model': perMinute('sluice_escalations_total'),
      },
      { description: 'If most jobs escalate, start them on the stronger model' },
    ),
    graph(
      'Cost of review an hour',
      { reviewers: `60 * ${perMinute('sluice_review_cost_usd_total')}` },
      { description: 'The part of the cost that `review` used', unit: 'currencyUSD' },
    ),
  ],
];

const publishing = [
  [
    graph(
      'Publications a minute',
      { '{{state}}': perMinute('sluice_publications_total', { by: ['state'] }) },
      { description: '`sluice status BATCH` gives the parts, or the error', stacked: true },
    ),
    graph(
      'Syncs a minute',
      { '{{state}}': perMinute('sluice_syncs_total', { by: ['state'] }) },
      { description: 'Merges of a base into a result branch. `resolving` ones met conflicts', stacked: true },
    ),
    graph(
      'Jobs waiting for a repository',
      { jobs: current('sluice_jobs_waiting', { where: 'waiting_on="repository"' }) },
      { description: 'Their git remote cannot be reached. They continue when it is back' },
    ),
  ],
];

const BY_RECEIVER = { by: ['receiver'] };

const notifications = [
  [
    graph(
      'Notifications a minute',
      {
        '{{receiver}} {{outcome}}': orNone(
          perMinute('sluice_notifications_total', { by: ['receiver', 'outcome'] }),
          'receiver',
        ),
      },
      { description: 'Requests to each receiver', stacked: true },
    ),
    graph(
      'Undelivered events',
      { '{{receiver}}': orNone(current('sluice_notifications_pending', BY_RECEIVER), 'receiver') },
      { description: 'Events that a receiver has not yet been told of' },
    ),
    graph(
      'Failing receivers',
      { '{{receiver}}': orNone(current('sluice_receiver_failing', BY_RECEIVER), 'receiver') },
      { description: '1 while its last request failed. `sluice doctor` gives the error' },
    ),
  ],
];

export const results = buildDashboard('sluice-results', 'Sluice: results and publishing', {
  'Is the work good?': quality,
  'What was saved?': savings,
  'Does it reach the repository?': publishing,
  'Are people told?': notifications,
});
