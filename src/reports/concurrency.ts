import { sumBy } from '../jobs/collections.ts';
import { type Report, WORKING } from '../jobs/report.ts';
import type { Span } from '../jobs/timeline.ts';
import type { BatchTotals } from './batch-totals.ts';

type Timings = Pick<BatchTotals, 'ms' | 'runs'>;
type ConcurrencyAdvice = [wouldHelp: boolean | null, explanation: string];

/** The thresholds of the rule in docs/results.md. */
const MAX_LIMITED_SHARE = 0.25;
const MAX_LANDING_SHARE = 0.5;
const MAX_LONGEST_JOB_SHARE = 0.8;
const MIN_QUEUED_SHARE = 0.1;
const MIN_SLOT_UTILIZATION = 0.5;
/** Even with a free slot, a job is queued for about this long while its queue entry reaches a worker. */
const DISPATCH_MS = 250;

const percent = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`;

/** Returns the time that at least one of the spans covers. */
function coveredMs(spans: Span[]): number {
  let [total, reached] = [0, -Infinity];
  for (const [from, to] of spans.toSorted(([a], [b]) => a - b)) {
    total += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return total;
}

const longestRunMs = (runs: Timings['runs']): number =>
  runs.reduce((most, { runningMs }) => Math.max(most, runningMs), 0);

/** Returns the time, outside pauses, during which at least one job had started and not yet ended. */
function activeMsOf(runs: Timings['runs'], pauses: Span[]): number {
  const unpausedMs = coveredMs(runs.flatMap(({ spans }) => spans).concat(pauses)) - coveredMs(pauses);
  // A job finishes its current step during a pause.
  return Math.max(unpausedMs, longestRunMs(runs));
}

/**
 * Estimates whether more slots would have finished the batch sooner. A long queue alone does not show that, so other
 * bottlenecks are ruled out first.
 */
export function assessConcurrency(timings: Timings, cap: number, pauses: Span[] = []): Report['concurrency'] {
  const activeMs = activeMsOf(timings.runs, pauses);
  const mean_running = activeMs && Number((sumBy(timings.runs, (run) => run.runningMs) / activeMs).toFixed(1));
  const [more_would_help, verdict] = adviceFor(timings, { cap, activeMs, mean: mean_running });
  return { max_concurrent: cap, mean_running, more_would_help, verdict };
}

function adviceFor(
  { ms, runs }: Timings,
  { cap, activeMs, mean }: Record<'cap' | 'activeMs' | 'mean', number>,
): ConcurrencyAdvice {
  const no = (why: string): ConcurrencyAdvice => [false, `More concurrency would not have helped: ${why}.`];
  const work = sumBy(WORKING, (activity) => ms[activity]) - ms.final_verify;
  if (work === 0 || runs.length === 0)
    return [null, 'No job has run, so it is not known whether more concurrency would help.'];

  const limited = ms.quota + ms.rate_limits + ms.provider + ms.budget;
  if (limited > MAX_LIMITED_SHARE * (work + limited))
    return no(
      `jobs that were ready to work spent ${percent(limited, work + limited)} of their time held by quota, rate limits or budgets`,
    );

  if (ms.slots < Math.max(MIN_QUEUED_SHARE * work, DISPATCH_MS * runs.length)) {
    if (ms.scopes + ms.dependencies < MIN_QUEUED_SHARE * work) return no('jobs hardly waited for a slot');
    return no(
      `jobs waited for ${ms.scopes > ms.dependencies ? 'overlapping scopes or locks' : 'their dependencies'}, and hardly for a slot`,
    );
  }

  if (mean > 1 && ms.landing > MAX_LANDING_SHARE * work)
    return no(`landing, which handles one job at a time, took ${percent(ms.landing, work)} of the working time`);

  const longest = longestRunMs(runs);
  if (longest > MAX_LONGEST_JOB_SHARE * activeMs)
    return no(`one job alone ran for ${percent(longest, activeMs)} of the time`);

  if (mean < MIN_SLOT_UTILIZATION * cap) {
    return [
      null,
      `More concurrency might not have helped: jobs waited for slots, but only ${mean} of ${cap} were this batch’s on average. Look for other batches or missing workers.`,
    ];
  }
  return [
    true,
    `More concurrency would probably have helped: jobs spent ${percent(ms.slots, ms.slots + work)} of the time that they could have worked waiting for a slot, and little on limits. Raise max_concurrent from ${cap}.`,
  ];
}
