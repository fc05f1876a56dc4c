import type { DeadLetterList } from '../../api/routes/dead-letters.ts';
import { commandLine, counted, indent, oneLine } from '../../client/format.ts';
import { RESTART_FROM } from '../../client/next-steps/retry-steps.ts';
import { step } from '../../client/next-steps/steps.ts';
import { sumBy } from '../../jobs/collections.ts';
import { findErrorLine } from '../../jobs/error-line.ts';
import type { Job } from '../../jobs/job.ts';
import { moreLine, table } from './output.ts';

type Group = DeadLetterList['groups'][number];

/** Describes dead jobs by reason. `lists` holds the jobs to show for each group. */
export function describeDeadLetters(groups: Group[], lists: Job[][], batch: string | undefined): string[] {
  const total = sumBy(groups, ({ count }) => count);
  return [
    `${counted(total, 'dead job')}. The work done so far is kept.`,
    ...groups.flatMap((group, index) => ['', ...describeGroup(group, lists[index] ?? [], batch)]),
    '',
    'Add --message "TEXT" to a retry to tell the agents what to do differently.',
    'Give up on a job with `sluice skip JOB`, which lets its dependents run, or `sluice dlq drop JOB`, which cancels them.',
  ];
}

/** A plain retry would die of a spent budget again. `failures` and `status` suggest one with the raise that it needs. */
function commandFor(reason: Group['reason'], job: Job | undefined, batch: string | undefined): string {
  if (reason !== 'budget_exceeded' || !job)
    return commandLine(['sluice', 'dlq', 'retry'], { reason, batch, from: RESTART_FROM[reason] });
  return (job.batch_id ? step.failures(job.batch_id) : step.standing(job.id)).command;
}

function describeGroup({ reason, count, mend: hint }: Group, jobs: Job[], batch: string | undefined): string[] {
  const rows = jobs.map(({ id, key, batch_id, last_error }) => [
    id,
    oneLine(key ?? '', 40),
    batch ? '' : (batch_id ?? ''),
    oneLine(findErrorLine(last_error?.message ?? '').text, 160),
  ]);
  const lines = [
    hint,
    commandFor(reason, jobs[0], batch),
    '',
    ...table([['JOB', 'KEY', 'BATCH', 'ERROR'], ...rows], 2),
    ...moreLine(count - jobs.length),
  ];
  return [`${reason}: ${counted(count, 'job')}`, indent(lines.join('\n'))];
}
