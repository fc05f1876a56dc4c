import { type Report, WORKING } from '../jobs/report.ts';
import { sum } from './spend.ts';
import type { Tally } from './tally.ts';

type Figures = Pick<Tally, 'ms' | 'runs'>;
type Verdict = [wouldHelp: boolean | null, words: string];

/** The thresholds of the rule in docs/reports.md. */
const LIMITED = 0.25;
const LANDING = 0.5;
const STRAGGLING = 0.8;
const QUEUED = 0.1;
const FILLED = 0.5;
/** Even with a slot free, a job is queued while its ticket reaches a worker. */
const DISPATCH_MS = 250;

const percent = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`;

/** How long at least one job was under way. */
function activeMsOf(runs: Figures['runs']): number {
  let [total, reached] = [0, -Infinity];
  for (const [from, to] of runs.map(({ span }) => span).sort(([a], [b]) => a - b)) {
    total += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return total;
}

/** Whether more slots would have ended the batch sooner. Long queues alone do not show that, so it looks for what else held it up first. */
export function judgeConcurrency(figures: Figures, cap: number): Report['concurrency'] {
  const activeMs = activeMsOf(figures.runs);
  const mean_running = activeMs && Number((sum(figures.runs, (run) => run.runningMs) / activeMs).toFixed(1));
  const [more_would_help, verdict] = verdictOn(figures, { cap, activeMs, mean: mean_running });
  return { max_concurrent: cap, mean_running, more_would_help, verdict };
}

function verdictOn(
  { ms, runs }: Figures,
  { cap, activeMs, mean }: Record<'cap' | 'activeMs' | 'mean', number>,
): Verdict {
  const no = (why: string): Verdict => [false, `More concurrency would not have helped: ${why}.`];
  const work = sum(WORKING, (activity) => ms[activity]) - ms.final_verify;
  if (work === 0 || runs.length === 0)
    return [null, 'No job has run, so there is no telling whether more concurrency would help.'];

  const limited = ms.quota + ms.rate_limits + ms.provider + ms.budget;
  if (limited > LIMITED * (work + limited))
    return no(
      `jobs that were ready to work spent ${percent(limited, work + limited)} of their time held by quota, rate limits or budgets`,
    );

  if (ms.slots < Math.max(QUEUED * work, DISPATCH_MS * runs.length)) {
    if (ms.scopes + ms.dependencies < QUEUED * work) return no('jobs hardly waited for a slot');
    return no(
      `jobs waited for ${ms.scopes > ms.dependencies ? 'overlapping scopes or locks' : 'their dependencies'}, and hardly for a slot`,
    );
  }

  if (mean > 1 && ms.landing > LANDING * work)
    return no(`landing, which goes one job at a time, took ${percent(ms.landing, work)} of the working time`);

  const longest = runs.reduce((most, { runningMs }) => Math.max(most, runningMs), 0);
  if (longest > STRAGGLING * activeMs) return no(`one job alone ran for ${percent(longest, activeMs)} of the time`);

  if (mean < FILLED * cap) {
    return [
      null,
      `More concurrency might not have helped: jobs waited for slots, but only ${mean} of ${cap} were this batch’s on average. Look for other batches, a pause or missing workers.`,
    ];
  }
  return [
    true,
    `More concurrency would probably have helped: jobs spent ${percent(ms.slots, ms.slots + work)} of their time waiting for a slot, and limits held up little. Raise max_concurrent from ${cap}.`,
  ];
}
