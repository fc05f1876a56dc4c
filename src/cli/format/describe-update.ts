import { formatUpdateCounts } from '../../client/batch-wording.ts';
import { counted, oneLine } from '../../client/format.ts';
import { type JobChange, UPDATE_OUTCOMES, type UpdateOutcome, type UpdatePlan } from '../../jobs/batch-update.ts';
import { sumBy } from '../../jobs/collections.ts';
import type { Batch } from '../../jobs/job.ts';
import { moreLine, table } from './output.ts';

const JOBS_SHOWN_PER_OUTCOME = 20;

export const describeUpdate = ({ id, last_update }: Batch): string =>
  `Updated ${id}: ${formatUpdateCounts((outcome) => last_update?.[outcome] ?? 0)}.`;

function rowOf(outcome: UpdateOutcome, { id, key, state, fields }: JobChange): string[] {
  const difference = outcome === 'added' ? '' : fields.join(', ') || 'no longer listed';
  return [outcome, oneLine(key ?? id ?? '(no key)', 200), state ?? '', difference];
}

/** Describes what an update would do, for `--update --dry-run`. */
export function describeUpdatePlan(plan: UpdatePlan, showAll = false): string[] {
  const maxItems = showAll ? Infinity : JOBS_SHOWN_PER_OUTCOME;
  const rows = UPDATE_OUTCOMES.flatMap((outcome) => plan[outcome].slice(0, maxItems).map((job) => rowOf(outcome, job)));
  const hidden = sumBy(UPDATE_OUTCOMES, (outcome) => plan[outcome].length) - rows.length;
  return [
    ...(rows.length > 0 ? table([['WOULD BE', 'JOB', 'STATE', 'DIFFERENCE'], ...rows]) : []),
    ...moreLine(hidden),
    ...(rows.length > 0 ? [''] : []),
    `Result: ${formatUpdateCounts((outcome) => plan[outcome].length)}. Already up to date: ${counted(plan.unchanged, 'job')}.`,
    ...(plan.batch_fields.length > 0 ? [`Batch fields that change: ${plan.batch_fields.join(', ')}`] : []),
    ...plan.warnings.flatMap((warning) => ['', `Warning: ${oneLine(warning, 1000)}`]),
    '',
    'This was a dry run. Nothing was changed.',
  ];
}
