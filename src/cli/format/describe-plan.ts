import { planRows, summarizePlan } from '../../client/plan-summary.ts';
import type { Plan } from '../../jobs/plan.ts';
import { moreLine, table } from './output.ts';

const JOBS_SHOWN = 50;

/** Describes a plan, for `--dry-run`. */
export function describePlan(plan: Plan, showAll = false): string[] {
  const maxItems = showAll ? Infinity : JOBS_SHOWN;
  return [
    ...table(planRows(plan, maxItems)),
    ...moreLine(plan.jobs.length - maxItems),
    '',
    ...summarizePlan(plan, '--canary 3'),
  ];
}
