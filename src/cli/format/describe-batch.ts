import { counted, indent, oneLine } from '../../client/format.ts';
import { formatCounts, formatResultCounts, formatUsage, stateOf } from '../../client/summaries.ts';
import { truncateError } from '../../jobs/error-line.ts';
import type { FailureGroup } from '../../jobs/failures.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { describeBase } from './describe-base.ts';
import { describeCanary } from './describe-canary.ts';
import { summarizeFailures } from './describe-failures.ts';
import { describeFlaggedJobs } from './describe-flags.ts';
import { describePublication } from './describe-publication.ts';

const FLAGS_SHOWN = 3;

/** Describes a batch: its state, its branch, and its flagged and dead jobs. */
export function describeBatch(batch: Batch, dead: Job[], flagged: Job[], failures: FailureGroup[]): string[] {
  const { id, name, branch, last_error, review_usage } = batch;
  const repo = batch.defaults?.repo ?? batch.repo;
  // The batch's `last_error` may be a copy of a dead job's, which is listed below anyway.
  const hasOwnError =
    last_error && batch.state === 'incomplete' && !dead.some((job) => job.last_error?.message === last_error.message);
  return [
    `${name === null ? id : `${oneLine(name, 200)} (${id})`}: ${stateOf(batch)}`,
    `  Jobs    ${formatCounts(batch)}`,
    ...(batch.counts.succeeded > 0 ? [`  Results ${formatResultCounts(batch.result_counts)}`] : []),
    ...(branch && batch.counts.succeeded > 0 && batch.result_counts.unchanged === batch.counts.succeeded
      ? ['          No job changed a file, so nothing landed.']
      : []),
    ...(batch.final_verify_passed ? ['  Checked final_verify passed on the merged branch'] : []),
    `  Spent   ${formatUsage(batch.usage)}${review_usage ? ` (review: ${formatUsage(review_usage)})` : ''}`,
    ...(branch ? [`  Branch  ${branch}${repo ? ` in ${repo}` : ''}`] : []),
    ...describeBase(batch),
    ...(batch.waiting_detail ? [`  Waiting ${oneLine(batch.waiting_detail, 400)}`] : []),
    ...(hasOwnError ? ['', `${last_error.reason}:`, indent(truncateError(last_error.message, 2000))] : []),
    ...describeFlagged(batch, flagged),
    ...(failures.length > 0 ? ['', ...describeDead(batch, dead, failures)] : []),
    ...(batch.publication ? ['', ...describePublication(batch.publication)] : []),
    ...(stateOf(batch) === 'paused' ? ['', ...describePause(batch)] : []),
  ];
}

const describePause = (batch: Batch): string[] => [
  `Paused: ${batch.pause_reason ?? 'on request'}`,
  ...(batch.estimate ? describeCanary(batch, batch.estimate) : []),
];

function describeFlagged({ id, result_counts: counts }: Batch, flagged: Job[]): string[] {
  const more = counts.flagged - flagged.length;
  const idle = counts.by_flag.no_changes;
  return [
    ...(flagged.length > 0
      ? [
          '',
          'Flagged jobs (they succeeded, but read each with `sluice diff JOB`):',
          ...describeFlaggedJobs(flagged, FLAGS_SHOWN).map((line) => `  ${line}`),
          ...(more > 0 ? [`  and ${more} more: sluice status ${id} --flag any --all`] : []),
        ]
      : []),
    ...(idle > 0
      ? ['', `${counted(idle, 'job')} with a write scope changed nothing: sluice status ${id} --flag no_changes`]
      : []),
  ];
}

const describeDead = (batch: Batch, dead: Job[], failures: FailureGroup[]): string[] => [
  'Dead jobs, by cause (their work is kept):',
  ...summarizeFailures(batch, failures, dead).map((line) => `  ${line}`),
];
