import type { JobState } from '../../jobs/states.ts';

/** What the view needs to know of a batch. */
export interface BatchProgress {
  counts: Record<JobState, number>;
  /** Jobs by `waiting_on`. It may include running ones, which keep their slot through a short wait at the gate. */
  waiting: Partial<Record<string, number>>;
  usage: { cost_usd: number | null };
}

export interface Output {
  isTTY?: boolean;
  columns?: number;
  write(text: string): unknown;
}

export interface ProgressView {
  update(batch: BatchProgress): void;
  /** Prints a message that stays, above the bar. */
  say(message: string): void;
  /** Leaves the last state on the screen. Messages then go below it. */
  close(): void;
}

export interface ProgressOptions {
  /** Default: whether the output is a terminal that can move its cursor. */
  live?: boolean;
  now?: () => number;
}

const WIDEST_BAR = 40;
const NARROWEST_BAR = 8;
/** Jobs that start together end together, so the first few say little about the pace. */
const JOBS_FOR_AN_ESTIMATE = 3;

/** One batch's progress: a live bar on a terminal, and elsewhere a plain line whenever a count changes. */
export function createProgressView(output: Output, options: ProgressOptions = {}): ProgressView {
  const { live = output.isTTY === true && process.env.TERM !== 'dumb', now = () => performance.now() } = options;
  const estimate = createEstimator(now);
  const screen = live ? liveScreen(output) : plainScreen(output);
  return { update: (batch) => screen.show(statusOf(batch, estimate(batch))), say: screen.say, close: screen.close };
}

interface Status {
  /** The share of jobs that have ended, from 0 to 1. */
  share: number;
  done: string;
  activity: string;
  /** Spend and time left. These drift all the time, so a change in them alone is not worth a line. */
  outlook: string;
}

interface Screen {
  show: (status: Status) => void;
  say: (message: string) => void;
  close: () => void;
}

function plainScreen(output: Output): Screen {
  let last: string | undefined;
  return {
    show({ done, activity, outlook }) {
      const counts = list(done, activity);
      if (counts !== last) output.write(`${list(counts, outlook)}\n`);
      last = counts;
    },
    say: (message) => void output.write(`${message}\n`),
    close() {},
  };
}

function liveScreen(output: Output): Screen {
  let current: Status | undefined;
  let drawn: string[] = [];

  /** One write for each frame, so that nothing flickers. */
  function draw(above = ''): void {
    const columns = output.columns || 80;
    // A terminal that has been narrowed since has wrapped the old lines.
    const rows = drawn.reduce((sum, line) => sum + Math.ceil(line.length / columns), 0);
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
    say: (message) => draw(`${message}\n`),
    close() {
      current = undefined;
      drawn = [];
    },
  };
}

function layOut({ share, done, activity, outlook }: Status, width: number): string[] {
  // The bar's size depends on the terminal alone, so that it does not twitch as the words change.
  const size = Math.min(WIDEST_BAR, Math.floor(width / 3));
  const filled = Math.floor(share * size);
  const bar = size < NARROWEST_BAR ? '' : `${'█'.repeat(filled)}${'░'.repeat(size - filled)} `;
  return [bar + list(done, outlook), activity]
    .filter(Boolean)
    .map((line) => (line.length > width ? `${line.slice(0, width - 1)}…` : line));
}

const list = (...parts: (string | false)[]): string => parts.filter(Boolean).join(', ');
const some = (count: number, what: string): string | false => count > 0 && `${count} ${what}`;
const endedIn = ({ succeeded, dead, cancelled, skipped }: BatchProgress['counts']): number =>
  succeeded + dead + cancelled + skipped;

function statusOf({ counts, waiting, usage }: BatchProgress, secondsLeft: number | undefined): Status {
  const total = endedIn(counts) + counts.running + counts.queued;
  const waits = Object.values(waiting).reduce<number>((sum, count = 0) => sum + count, 0);
  const heldUp = Math.min(counts.running, Math.max(0, waits - counts.queued));
  const reasons = list(
    ...Object.entries(waiting)
      .sort(([, a = 0], [, b = 0]) => b - a)
      .map(([reason, count = 0]) => some(count, `on ${reason.replaceAll('_', ' ')}`)),
  );
  return {
    share: total === 0 ? 0 : endedIn(counts) / total,
    done: `${counts.succeeded}/${total} done`,
    activity: list(
      some(counts.dead, 'dead'),
      some(counts.cancelled, 'cancelled'),
      some(counts.skipped, 'skipped'),
      some(counts.running - heldUp, 'running'),
      some(counts.queued + heldUp, reasons ? `waiting (${reasons})` : 'waiting'),
    ),
    outlook: list(
      usage.cost_usd === null ? 'cost unknown' : `$${usage.cost_usd.toFixed(2)}`,
      secondsLeft !== undefined && `about ${duration(secondsLeft)} left`,
    ),
  };
}

/** Goes by the pace since the view opened, which may be long after the batch began. A stalled batch has no estimate. */
function createEstimator(now: () => number): (batch: BatchProgress) => number | undefined {
  let start: { at: number; worked: number } | undefined;
  return ({ counts }) => {
    const worked = counts.succeeded + counts.dead;
    start ??= { at: now(), worked };
    const seen = worked - start.worked;
    if (seen < JOBS_FOR_AN_ESTIMATE || counts.running === 0) return undefined;
    return ((now() - start.at) / 1000 / seen) * (counts.running + counts.queued);
  };
}

function duration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
