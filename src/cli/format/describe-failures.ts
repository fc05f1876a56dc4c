import { counted, indent, oneLine } from '../../client/format.ts';
import { retryGroupStep, retryJobStep } from '../../client/next-steps/retry-steps.ts';
import { nameOf } from '../../client/summaries.ts';
import { sumBy } from '../../jobs/collections.ts';
import type { FailureGroup } from '../../jobs/failures.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { REMEDIES } from '../../jobs/remedies.ts';

const GROUPS_SHOWN = 10;
const IDS_SHOWN = 3;
const MAX_SUMMARY_LENGTH = 400;

const headingOf = ({ count, reason, summary }: FailureGroup): string =>
  `${counted(count, 'job')}, ${reason}: ${oneLine(summary, MAX_SUMMARY_LENGTH)}`;

/** Gives each cause of a batch's failures a line and a command. `dead` holds some of the jobs, for their names. */
export function summarizeFailures(batch: Batch, groups: FailureGroup[], dead: Job[]): string[] {
  const hidden = groups.length - GROUPS_SHOWN;
  const summarize = (group: FailureGroup): string[] => {
    const job = dead.find(({ id }) => id === group.job_ids[0]);
    const name = job ? nameOf(job) : (group.job_ids[0] ?? '');
    return [
      group.count > 1 ? `${counted(group.count, 'job')}, such as ${name}` : name,
      `  ${group.reason}: ${oneLine(group.summary, MAX_SUMMARY_LENGTH)}`,
      `  Retry: ${(job && group.count === 1 ? retryJobStep(job, batch) : retryGroupStep(batch, group)).command}`,
    ];
  };
  return [
    ...groups.slice(0, GROUPS_SHOWN).flatMap(summarize),
    ...(hidden > 0 ? [`and ${counted(hidden, 'more cause')}: sluice failures ${batch.id} --all`] : []),
  ];
}

/** Describes each cause of a batch's failures, for `sluice failures`. */
export function describeFailures(batch: Batch, groups: FailureGroup[], showAll = false): string[] {
  const total = sumBy(groups, ({ count }) => count);
  const shown = showAll ? groups : groups.slice(0, GROUPS_SHOWN);
  return [
    `${batch.id} has ${counted(total, 'dead job')}, with ${counted(groups.length, 'cause')}.`,
    ...shown.flatMap((group) => ['', headingOf(group), indent(describeGroup(batch, group, showAll).join('\n'))]),
    ...(shown.length < groups.length ? ['', `and ${groups.length - shown.length} more: add --all`] : []),
    '',
    'Add --message "TEXT" to a retry to tell the agents what to do differently.',
    `To change the prompt or other fields, edit the batch file and run \`sluice run FILE --update ${batch.id}\`.`,
  ];
}

function describeGroup(batch: Batch, group: FailureGroup, showAll: boolean): string[] {
  const ids = showAll ? group.job_ids : group.job_ids.slice(0, IDS_SHOWN);
  // The heading has the sample's first line.
  const context = group.sample.split('\n').slice(1);
  return [
    ...context.map((line) => `| ${line}`.trimEnd()),
    `Jobs:  ${ids.join(', ')}${ids.length < group.count ? ` and ${group.count - ids.length} more` : ''}`,
    `Fix:   ${REMEDIES[group.reason].hint}`,
    `Retry: ${retryGroupStep(batch, group).command}`,
  ];
}
