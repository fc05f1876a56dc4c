import { counted, indent, oneLine } from '../../client/format.ts';
import type { FailureGroup } from '../../jobs/failures.ts';
import { REMEDIES } from '../../jobs/remedies.ts';
import { retryFlagsFor } from './describe-job.ts';

const GROUPS_SHOWN = 10;
const IDS_SHOWN = 3;

const headingOf = ({ count, reason, summary }: FailureGroup): string =>
  `${counted(count, 'job')}, ${reason}: ${oneLine(summary, 300)}`;

/** Adds the flags that a retry needs for this reason, except one whose value the user must write. */
function retryCommandOf({ retry_command, reason }: FailureGroup): string {
  const flags = retryFlagsFor(reason);
  return retry_command + (flags.includes('--message') ? '' : flags);
}

/** Gives each cause of a batch's failures one line and the command that retries it. */
export function summarizeFailures(batchId: string, groups: FailureGroup[]): string[] {
  const hidden = groups.length - GROUPS_SHOWN;
  return [
    ...groups.slice(0, GROUPS_SHOWN).flatMap((group) => [headingOf(group), indent(retryCommandOf(group))]),
    hidden > 0
      ? `and ${counted(hidden, 'more cause')}: sluice failures ${batchId} --all`
      : `See a sample of each with \`sluice failures ${batchId}\`.`,
  ];
}

/** Describes each cause of a batch's failures, for `sluice failures`. */
export function describeFailures(batchId: string, groups: FailureGroup[], showAll = false): string[] {
  const total = groups.reduce((sum, { count }) => sum + count, 0);
  const shown = showAll ? groups : groups.slice(0, GROUPS_SHOWN);
  return [
    `${batchId} has ${counted(total, 'dead job')}, with ${counted(groups.length, 'cause')}.`,
    ...shown.flatMap((group) => ['', headingOf(group), indent(describeGroup(group, showAll).join('\n'))]),
    ...(shown.length < groups.length ? ['', `and ${groups.length - shown.length} more: add --all`] : []),
    '',
    'Add --message "TEXT" to a retry to tell the agents what to do differently.',
    `To change the prompt or other fields, edit the batch file and run \`sluice run FILE --update ${batchId}\`.`,
  ];
}

function describeGroup(group: FailureGroup, showAll: boolean): string[] {
  const ids = showAll ? group.job_ids : group.job_ids.slice(0, IDS_SHOWN);
  // The heading has the sample's first line.
  const context = group.sample.split('\n').slice(1);
  return [
    ...context.map((line) => `| ${line}`.trimEnd()),
    `Jobs:  ${ids.join(', ')}${ids.length < group.count ? ` and ${group.count - ids.length} more` : ''}`,
    `Fix:   ${REMEDIES[group.reason].hint}`,
    `Retry: ${retryCommandOf(group)}`,
  ];
}
