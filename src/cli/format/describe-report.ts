import { savingRows } from '../../client/batch-wording.ts';
import { counted, formatCost, oneLine, timeSpan } from '../../client/format.ts';
import { formatFlagCounts, formatResultCounts, formatUsage } from '../../client/summaries.ts';
import { sum } from '../../jobs/collections.ts';
import type { Usage } from '../../jobs/job.ts';
import { type Activity, CHECKS, type Report, WAITING, WORKING } from '../../jobs/report.ts';
import { JOB_STATES } from '../../jobs/states.ts';
import { table } from './output.ts';

/** These activities are shown even at zero, because a zero there is informative. */
const ALWAYS_SHOWN: Activity[] = ['slots', 'quota', 'scopes', 'model', 'tools', 'verify', 'landing'];
const USAGE_HEADINGS = ['INPUT', 'CACHE READ', 'CACHE WRITE', 'OUTPUT', 'COST'];

const percent = (share: number | null): string => (share === null ? 'n/a' : `${Number((share * 100).toFixed(1))}%`);

const usageCells = (usage: Usage): string[] => [
  ...[usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens, usage.output_tokens].map((count) =>
    count.toLocaleString('en'),
  ),
  formatCost(usage),
];

export function describeReport(report: Report): string[] {
  const { batch_id, name, state, by_model, by_agent } = report;
  const sections = [
    [`${name === null ? batch_id : `${oneLine(name, 200)} (${batch_id})`}: ${state}`, ...factsOf(report)],
    caughtTable(report),
    table([['SAVED BY', 'AMOUNT', 'BASIS'], ...savingRows(report.savings)]),
    timeTable(report),
    table([
      ['MODEL', ...USAGE_HEADINGS],
      ...by_model.map(({ provider, model, usage }) => [oneLine(`${provider}/${model}`, 60), ...usageCells(usage)]),
    ]),
    table([
      ['AGENT', 'JOBS', ...USAGE_HEADINGS],
      ...by_agent.map(({ agent, jobs, usage }) => [oneLine(agent, 60), `${jobs}`, ...usageCells(usage)]),
    ]),
    jobTable(report),
    table([
      ['CLIENT, MEANWHILE', 'CALLS', ...USAGE_HEADINGS],
      ...report.clients.map((client) => [oneLine(client.name, 60), `${client.calls}`, ...usageCells(client.usage)]),
    ]),
    [report.concurrency.verdict],
  ];
  return sections
    .filter((lines) => lines.some(Boolean))
    .flatMap((lines, index) => (index > 0 ? ['', ...lines] : lines));
}

function factsOf(report: Report): string[] {
  const { counts, subagents, unconfirmed, concurrency, conflicts, review_usage, final_verify_passed } = report;
  const jobs = JOB_STATES.filter((state) => counts[state] > 0).map((state) => `${counts[state]} ${state}`);
  const retries = Object.entries(report.retries)
    .sort(([, a], [, b]) => b - a)
    .map(([cause, count]) => `${count} after ${cause}`);
  const unreported =
    unconfirmed.calls > 0 ? `, and up to ${counted(unconfirmed.tokens, 'token')} that were never reported` : '';
  const facts = {
    Jobs: `${jobs.join(', ')}${subagents > 0 ? `, with ${counted(subagents, 'subagent')}` : ''}`,
    Results: formatResultCounts(report.result_counts),
    Flags: formatFlagCounts(report.result_counts),
    'Final verify': final_verify_passed !== null && (final_verify_passed ? 'passed' : 'failed'),
    Elapsed: `${timeSpan(report.elapsed_seconds)}, with ${concurrency.mean_running} of ${concurrency.max_concurrent} slots in use on average`,
    Spent: `${formatUsage(report.usage)}${unreported}`,
    'Spent on review': review_usage && `${formatUsage(review_usage)} of that`,
    'Cache hit rate': percent(report.cache_hit_rate),
    Retries: retries.join(', ') || 'none',
    'Turns paid twice': `${report.turns_paid_twice} of ${report.turns}`,
    'Conflict rate': `${percent(report.conflict_rate)} (${counted(conflicts, 'conflict')}, ${counted(report.landings, 'landing')})`,
  };
  return Object.entries(facts).flatMap(([label, text]) => (text ? `  ${label.padEnd(18)}${text}` : []));
}

function caughtTable({ caught }: Report): string[] {
  const rows = CHECKS.filter((check) => caught[check].failures > 0).map((check) => {
    const { failures, jobs, fixed } = caught[check];
    return [check, `${failures}`, `${jobs}`, `${fixed}`];
  });
  return table([['WHAT THE CHECKS CAUGHT', 'FAILURES', 'JOBS', 'SINCE FIXED'], ...rows]);
}

function timeTable({ time_seconds: seconds }: Report): string[] {
  const total = sum(Object.values(seconds));
  const rows = (activities: readonly Activity[], prefix: string): string[][] =>
    activities
      .filter((activity) => seconds[activity] > 0 || ALWAYS_SHOWN.includes(activity))
      .map((activity) => [
        prefix + activity.replaceAll('_', ' '),
        timeSpan(seconds[activity]),
        percent(total > 0 ? seconds[activity] / total : null),
      ]);
  return table([
    ['WHERE THE TIME WENT', 'ALL JOBS', 'SHARE'],
    ...rows(WAITING, 'waiting: '),
    ...rows(WORKING, 'working: '),
  ]);
}

function jobTable({ by_job, other_jobs }: Report): string[] {
  const rows = by_job.map(({ id, key, state, turns, running_seconds, usage }) => [
    oneLine(key ?? id, 60),
    state,
    `${turns}`,
    timeSpan(running_seconds),
    ...usageCells(usage),
  ]);
  if (other_jobs.jobs > 0)
    rows.push([`${other_jobs.jobs} more (add --all)`, '', '', '', ...usageCells(other_jobs.usage)]);
  return table([['JOB', 'STATE', 'TURNS', 'RAN', ...USAGE_HEADINGS], ...rows]);
}
