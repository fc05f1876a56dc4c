import { formatCost } from '../../client/format.ts';
import { sumBy } from '../../jobs/collections.ts';
import type { JobState } from '../../jobs/states.ts';
import { shorten } from '../../jobs/text.ts';
import type { Cost } from '../../jobs/usage.ts';

/** The fields of a batch that the progress view shows. */
export interface BatchProgress {
  counts: Record<JobState, number>;
  /** Job counts by `waiting_on`. Includes running jobs that keep their slot during a short wait at the gate. */
  waiting: Partial<Record<string, number>>;
  usage: Cost;
}

export interface Output {
  isTTY?: boolean;
  columns?: number;
  write(text: string): unknown;
}

export interface ProgressView {
  update(batch: BatchProgress): void;
  /** Prints a permanent line above the bar. */
  log(message: string): void;
  /** Leaves the last state on the screen. Later messages are printed below it. */
  close(): void;
}

export interface ProgressOptions {
  /** Default: whether the output is a terminal that can move its cursor. */
  live?: boolean;
  now?: () => number;
}

const MAX_BAR_WIDTH = 40;
const MIN_BAR_WIDTH = 8;
/** Jobs that start together tend to end together, so the first few give a poor estimate of the rate. */
const MIN_JOBS_FOR_ESTIMATE = 3;

/** Shows one batch's progress: a live bar on a terminal, and elsewhere a plain line whenever a count changes. */
export function createProgressView(output: Output, options: ProgressOptions = {}): ProgressView {
  const { live = output.isTTY === true && process.env.TERM !== 'dumb', now = () => performance.now() } = options;
  const estimate = createEstimator(now);
  const screen = live ? liveScreen(output) : plainScreen(output);
  return { update: (batch) => screen.show(statusOf(batch, estimate(batch))), log: screen.log, close: screen.close };
}

interface Status {
  /** The share of jobs that have ended, from 0 to 1. */
  share: number;
  done: string;
  activity: string;
  /** Spend and time left. These change constantly, so they alone do not cause a new line in plain output. */
  spendAndEta: string;
}

interface Screen {
  show: (status: Status) => void;
  log: (message: string) => void;
  close: () => void;
}

function plainScreen(output: Output): Screen {
  let last: string | undefined;
  return {
    show({ done, activity, spendAndEta }) {
      const counts = joinParts(done, activity);
      if (counts !== last) output.write(`${joinParts(counts, spendAndEta)}\n`);
      last = counts;
    },
    log: (message) => void output.write(`${message}\n`),
    close() {},
  };
}

function liveScreen(output: Output): Screen {
  let current: Status | undefined;
  let drawn: string[] = [];

  /** Writes each frame in one call, to avoid flicker. */
  function draw(above = ''): void {
    const columns = output.columns || 80;
    // If the terminal has become narrower since the last frame, the old lines have wrapped.
    const rows = sumBy(drawn, (line) => Math.ceil(line.length / columns));
    const erase = rows > 0 ? `\r\x1b[${rows}A\x1b[J` : '';
    // Some terminals wrap as soon as the last column is filled.
    drawn = current ? layOut(current, Math.max(1, columns - 1)) : [];
    output.write(erase + above + drawn.map((line) => `${line}\n`).join(''));
  }

  return {
    show(status) {
      current = status;
      draw();
    },
    log: (message) => draw(`${message}\n`),
    close() {
      current = undefined;
      drawn = [];
    },
  };
}

function layOut({ share, done, activity, spendAndEta }: Status, width: number): string[] {
  // The bar's width depends only on the terminal's, so that it stays constant as the text changes.
  const size = Math.min(MAX_BAR_WIDTH, Math.floor(width / 3));
  const filled = Math.floor(share * size);
  const bar = size < MIN_BAR_WIDTH ? '' : `${'█'.repeat(filled)}${'░'.repeat(size - filled)} `;
  return [bar + joinParts(done, spendAndEta), activity].filter(Boolean).map((line) => shorten(line, width));
}

const joinParts = (...parts: (string | false)[]): string => parts.filter(Boolean).join(', ');
const some = (count: number, what: string): string | false => count > 0 && `${count} ${what}`;
const endedIn = ({ succeeded, dead, cancelled, skipped }: BatchProgress['counts']): number =>
  succeeded + dead + cancelled + skipped;

function statusOf({ counts, waiting, usage }: BatchProgress, secondsLeft: number | undefined): Status {
  const total = endedIn(counts) + counts.running + counts.queued;
  const waits = Object.values(waiting).reduce<number>((sum, count = 0) => sum + count, 0);
  const runningButWaiting = Math.min(counts.running, Math.max(0, waits - counts.queued));
  const reasons = joinParts(
    ...Object.entries(waiting)
      .sort(([, a = 0], [, b = 0]) => b - a)
      .map(([reason, count = 0]) => some(count, `on ${reason.replaceAll('_', ' ')}`)),
  );
  return {
    share: total === 0 ? 0 : endedIn(counts) / total,
    done: `${counts.succeeded}/${total} done`,
    activity: joinParts(
      some(counts.dead, 'dead'),
      some(counts.cancelled, 'cancelled'),
      some(counts.skipped, 'skipped'),
      some(counts.running - runningButWaiting, 'running'),
      some(counts.queued + runningButWaiting, reasons ? `waiting (${reasons})` : 'waiting'),
    ),
    spendAndEta: joinParts(
      usage.cost_usd === null ? formatCost(usage) : `$${usage.cost_usd.toFixed(2)}`,
      secondsLeft !== undefined && `about ${roughDuration(secondsLeft)} left`,
    ),
  };
}

/** Estimates the seconds left from the rate since the view opened, not since the batch began. A stalled batch has none. */
function createEstimator(now: () => number): (batch: BatchProgress) => number | undefined {
  let start: { at: number; worked: number } | undefined;
  return ({ counts }) => {
    const worked = counts.succeeded + counts.dead;
    start ??= { at: now(), worked };
    const seen = worked - start.worked;
    if (seen < MIN_JOBS_FOR_ESTIMATE || counts.running === 0) return undefined;
    return ((now() - start.at) / 1000 / seen) * (counts.running + counts.queued);
  };
}

function roughDuration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
