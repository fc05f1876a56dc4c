import type { Plan } from '../../jobs/plan.ts';
import { listsOf } from '../../jobs/scope/scope.ts';
import { counted, dollars, oneLine, table } from '../output.ts';

const JOBS_SHOWN = 50;
const CHAIN_SHOWN = 8;
const BOTTLENECKS_SHOWN = 5;

type PlannedJob = Plan['jobs'][number];

/** What `--dry-run` prints. */
export function describePlan(plan: Plan, showAll = false): string[] {
  const { jobs, longest_chain, max_parallel, bottlenecks, suggested_concurrency, cost } = plan;
  const shown = showAll ? jobs : jobs.slice(0, JOBS_SHOWN);
  const hasStages = jobs.some(({ stage }) => stage);
  const rows = shown.map((job, position) => [
    oneLine(job.key ?? `#${position}`, 200),
    hasStages ? `${job.stage ?? 0}` : '',
    few(job.depends_on ?? []),
    scopeOf(job),
    oneLine(job.prompt, 120),
  ]);
  return [
    ...table([['JOB', 'STAGE', 'AFTER', 'SCOPE', 'PROMPT'], ...rows]),
    ...(shown.length < jobs.length ? [`and ${jobs.length - shown.length} more: add --all`] : []),
    '',
    `${counted(jobs.length, 'job')}, of which ${max_parallel.toLocaleString('en')} can run at once.`,
    `Longest chain: ${counted(longest_chain.length, 'job')}${longest_chain.length > 1 ? `, ${chainOf(longest_chain)}` : ''}`,
    ...(bottlenecks.length > 0 ? ['Forced into line by:'] : []),
    ...bottlenecks
      .slice(0, BOTTLENECKS_SHOWN)
      .map(({ path, jobs: count }) => `  ${oneLine(path, 200)} (holds up ${counted(count, 'job')})`),
    `Suggested concurrency: ${suggested_concurrency}`,
    cost
      ? `Cost: ${dollars(cost.low_usd)} to ${dollars(cost.high_usd)}, going by ${counted(cost.past_jobs, 'past job')}`
      : 'Cost: unknown, as there are no past jobs to go by. Try a few first, with --canary 3.',
    '',
    'This was a dry run. Nothing was submitted.',
  ];
}

const few = (names: string[]): string =>
  oneLine(names.slice(0, 2).join(', '), 60) + (names.length > 2 ? ` +${names.length - 2}` : '');

function scopeOf({ scope }: PlannedJob): string {
  if (!scope) return '';
  const { write } = listsOf(scope);
  return write.length > 0 ? few(write) : 'read-only';
}

function chainOf(keys: string[]): string {
  const ends = keys.length > CHAIN_SHOWN ? [...keys.slice(0, CHAIN_SHOWN - 2), '…', ...keys.slice(-1)] : keys;
  return ends.map((key) => oneLine(key, 200)).join(' → ');
}
