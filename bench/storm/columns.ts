import type { Figures } from './storm.ts';

export interface Result {
  label: string;
  runs: Figures[];
}

interface Column {
  heading: string;
  /** Higher is worse, so that one rule finds the worst run. */
  measure: (run: Figures, jobs: number) => number;
  show: (value: number, jobs: number) => string;
}

const whole = (value: number): string => value.toLocaleString('en');

/** A run that left jobs undone has no time to compare. */
function ifFinished(heading: string, time: (run: Figures) => number, digits: number): Column {
  return {
    heading,
    measure: (run, jobs) => (run.finishedTasks === jobs ? time(run) : Infinity),
    show: (value) => (value === Infinity ? 'gave up' : Number.isNaN(value) ? 'no floor' : value.toFixed(digits)),
  };
}

const COLUMNS: Column[] = [
  {
    heading: 'Finished',
    measure: (run, jobs) => jobs - run.finishedTasks,
    show: (undone, jobs) => whole(jobs - undone),
  },
  { heading: '429s', measure: (run) => run.throttled, show: whole },
  {
    heading: '429s / served',
    measure: (run) => run.throttled / Math.max(1, run.served),
    show: (share) => `${(share * 100).toFixed(2)}%`,
  },
  { heading: 'Paid twice', measure: (run) => run.paidTwice, show: whole },
  { heading: 'Attempts spent', measure: (run) => run.attemptsSpent, show: whole },
  ifFinished('Seconds', (run) => run.seconds, 1),
  ifFinished('Over the floor', (run) => (run.floorSeconds > 0 ? run.seconds / run.floorSeconds : Number.NaN), 3),
];

/** The median, with the worst in brackets. Of two middle runs it takes the worse, so each figure was really seen. */
function cell({ measure, show }: Column, runs: Figures[], jobs: number): string {
  const values = runs.map((run) => measure(run, jobs)).sort((a, b) => a - b);
  const [median = 0, worst = 0] = [values[Math.floor(values.length / 2)], values.at(-1)];
  return runs.length === 1 ? show(median, jobs) : `${show(median, jobs)} (${show(worst, jobs)})`;
}

export const describeRun = (run: Figures, jobs: number): string =>
  COLUMNS.map((column) => `${column.heading}: ${cell(column, [run], jobs)}`).join(', ');

/** Markdown that also lines up in a terminal. */
export function table(results: Result[], jobs: number): string {
  const headings = ['Row', ...COLUMNS.map(({ heading }) => heading)];
  const body = results.map(({ label, runs }) => [label, ...COLUMNS.map((column) => cell(column, runs, jobs))]);
  const widths = headings.map((heading, at) =>
    Math.max(heading.length, ...body.map((cells) => cells[at]?.length ?? 0)),
  );
  const rule = widths.map((width, at) => (at === 0 ? '' : ':').padStart(width, '-'));
  const pad = (text: string, at: number): string => text[at === 0 ? 'padEnd' : 'padStart'](widths[at] ?? 0);
  return [headings, rule, ...body].map((cells) => `| ${cells.map(pad).join(' | ')} |`).join('\n');
}
