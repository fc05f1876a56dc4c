import { planRows, summarizePlan } from '../../../client/plan-summary.ts';
import type { Plan } from '../../../jobs/plan.ts';
import { table } from '../../format/output.ts';

const JOBS_SHOWN = 50;

/** What `--dry-run` prints. */
export function describePlan(plan: Plan, showAll = false): string[] {
  const most = showAll ? Infinity : JOBS_SHOWN;
  return [
    ...table(planRows(plan, most)),
    ...(plan.jobs.length > most ? [`and ${plan.jobs.length - most} more: add --all`] : []),
    '',
    ...summarizePlan(plan, '--canary 3'),
  ];
}
