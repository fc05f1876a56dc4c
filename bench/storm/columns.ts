import { median, table, whole } from '../figures.ts';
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

/** A run that did not finish every job has no time to compare. */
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

/** The median, with the worst in brackets. */
function cell({ measure, show }: Column, runs: Figures[], jobs: number): string {
  const values = runs.map((run) => measure(run, jobs));
  const usual = show(median(values), jobs);
  return runs.length === 1 ? usual : `${usual} (${show(Math.max(...values), jobs)})`;
}

export const describeRun = (run: Figures, jobs: number): string =>
  COLUMNS.map((column) => `${column.heading}: ${cell(column, [run], jobs)}`).join(', ');

export const describeResults = (results: Result[], jobs: number): string =>
  table(
    ['Row', ...COLUMNS.map(({ heading }) => heading)],
    results.map(({ label, runs }) => [label, ...COLUMNS.map((column) => cell(column, runs, jobs))]),
  );
