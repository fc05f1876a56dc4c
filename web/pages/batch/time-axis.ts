import type { Segment, TimelineRow } from '../../api/types.ts';

/** A stretch of a batch's life, in milliseconds after its submission. */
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

/** Round times within the span, about `most` at the most. */
export function ticksIn({ from, to }: Span, most: number): number[] {
  const least = (to - from) / Math.max(1, most);
  // Beyond this a label has no room for fractions of a second, and then for seconds.
  const finest = to > HOUR ? MINUTE : to > 10 * SECOND ? SECOND : 0;
  const step = STEPS.find((size) => size >= Math.max(least, finest)) ?? Math.ceil(least / DAY) * DAY;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.ceil(to / step) - first }, (_, index) => (first + index) * step);
}

/** Where a time falls in the span, from 0 to 1. A segment that still lasts runs to the end. */
export const shareOf = (time: number | null, { from, to }: Span): number =>
  Math.min(1, Math.max(0, ((time ?? to) - from) / (to - from)));

export const lengthOf = ({ from_ms, to_ms }: Segment, now: number): number => (to_ms ?? now) - from_ms;

/** From when the first of these jobs started to when the last ended. */
export function spanOfWork(rows: TimelineRow[], whole: Span): Span {
  const runs = rows.flatMap(({ segments }) => segments.filter(({ doing }) => doing === 'running'));
  if (runs.length === 0) return whole;
  const from = Math.min(...runs.map(({ from_ms }) => from_ms));
  const to = Math.max(from + 1, ...runs.map(({ to_ms }) => to_ms ?? whole.to));
  return { from: Math.max(0, from - (to - from) / 20), to };
}
