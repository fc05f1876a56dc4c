import type { Segment, TimelineRow } from '../../api/types.ts';

/** A time range, in milliseconds since the batch was submitted. */
export interface Span {
  from: number;
  to: number;
}

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const STEPS = [
  ...[0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30].map((seconds) => seconds * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
];

/** Returns round tick times within the span, at most about `maxTicks` of them. */
export function ticksIn({ from, to }: Span, maxTicks: number): number[] {
  const minStep = (to - from) / Math.max(1, maxTicks);
  // Labels show two units, so later times cannot show fractions of a second or, after an hour, seconds.
  const finest = to > HOUR ? MINUTE : to > 10 * SECOND ? SECOND : 0;
  const step = STEPS.find((size) => size >= Math.max(minStep, finest)) ?? Math.ceil(minStep / DAY) * DAY;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.ceil(to / step) - first }, (_, index) => (first + index) * step);
}

/** The position of a time in the span, from 0 to 1. Null, the end of an open segment, is the end of the span. */
export const positionIn = (time: number | null, { from, to }: Span): number =>
  Math.min(1, Math.max(0, ((time ?? to) - from) / (to - from)));

export const lengthOf = ({ from_ms, to_ms }: Segment, now: number): number => (to_ms ?? now) - from_ms;

/** The span from the first start of these jobs to their last end. */
export function spanOfWork(rows: TimelineRow[], whole: Span): Span {
  const runs = rows.flatMap(({ segments }) => segments.filter(({ doing }) => doing === 'running'));
  if (runs.length === 0) return whole;
  const from = Math.min(...runs.map(({ from_ms }) => from_ms));
  const to = Math.max(from + 1, ...runs.map(({ to_ms }) => to_ms ?? whole.to));
  return { from: Math.max(0, from - (to - from) / 20), to };
}
