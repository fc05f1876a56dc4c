import type { Plan } from '../jobs/plan.ts';
import { normalizeScope } from '../jobs/scope/scope.ts';
import { counted, dollars, oneLine } from './format.ts';

const CHAIN_SHOWN = 8;
const BOTTLENECKS_SHOWN = 5;

/** A header row, then a short row for each of the plan's first `limit` jobs. */
export function planRows({ jobs }: Plan, limit: number): string[][] {
  const hasStages = jobs.some(({ stage }) => stage);
  const rows = jobs
    .slice(0, limit)
    .map((job, position) => [
      oneLine(job.key ?? `#${position}`, 200),
      hasStages ? `${job.stage ?? 0}` : '',
      abbreviateList(job.depends_on ?? []),
      formatScope(job),
      oneLine(job.prompt, 120),
    ]);
  return [['JOB', 'STAGE', 'AFTER', 'SCOPE', 'PROMPT'], ...rows];
}

/** Describes a dry run's parallelism, cost and warnings. `canary` is the caller's syntax for a canary run. */
export function summarizePlan(plan: Plan, canary: string): string[] {
  const { jobs, longest_chain, max_parallel, bottlenecks, suggested_concurrency, cost, warnings } = plan;
  return [
    `${counted(jobs.length, 'job')}, of which ${max_parallel.toLocaleString('en')} can run at once.`,
    `Longest chain: ${counted(longest_chain.length, 'job')}${longest_chain.length > 1 ? `, ${formatChain(longest_chain)}` : ''}`,
    ...(bottlenecks.length > 0 ? ['Bottlenecks:'] : []),
    ...bottlenecks
      .slice(0, BOTTLENECKS_SHOWN)
      .map(({ path, jobs: count }) => `  ${oneLine(path, 200)} (blocks ${counted(count, 'job')})`),
    `Suggested concurrency: ${suggested_concurrency}`,
    cost
      ? `Cost: ${dollars(cost.low_usd)} to ${dollars(cost.high_usd)}, based on ${counted(cost.past_jobs, 'past job')}`
      : `Cost: unknown, because there are no past jobs to estimate from. Try a few first with ${canary}.`,
    ...warnings.flatMap((warning) => ['', `Warning: ${oneLine(warning, 1000)}`]),
    '',
    'This was a dry run. Nothing was submitted.',
  ];
}

const abbreviateList = (names: string[]): string =>
  oneLine(names.slice(0, 2).join(', '), 60) + (names.length > 2 ? ` +${names.length - 2}` : '');

function formatScope({ scope }: Plan['jobs'][number]): string {
  if (!scope) return '';
  const { write } = normalizeScope(scope);
  return write.length > 0 ? abbreviateList(write) : 'read-only';
}

function formatChain(keys: string[]): string {
  const ends = keys.length > CHAIN_SHOWN ? [...keys.slice(0, CHAIN_SHOWN - 2), '…', ...keys.slice(-1)] : keys;
  return ends.map((key) => oneLine(key, 200)).join(' → ');
}
