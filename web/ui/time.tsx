import type { Job } from '../api/types.ts';
import { useDaemonTime } from '../lib/clock.ts';
import { dateTime, duration } from '../lib/format.ts';

const wholeSeconds = (ms: number): string => duration(Math.round(ms / 1000) * 1000);

/** A relative time, such as "5m 3s ago" or "in 12s". A `due` time that has passed shows as "any moment now". */
export function When({ time, due }: { time: string; due?: boolean }) {
  const ms = Date.parse(time) - useDaemonTime();
  const past = ms > -1000 ? 'just now' : `${wholeSeconds(-ms)} ago`;
  return (
    <time dateTime={time} title={dateTime(time)}>
      {ms >= 1000 ? `in ${wholeSeconds(ms)}` : due ? 'any moment now' : past}
    </time>
  );
}

const Ticking = ({ from }: { from: number }) => wholeSeconds(useDaemonTime() - from);

/** The time between `from` and `to`. It keeps counting while `to` is null. */
export function Elapsed({ from, to }: { from: string; to: string | null }) {
  return to ? duration(Date.parse(to) - Date.parse(from)) : <Ticking from={Date.parse(from)} />;
}

/** A job's running time, excluding the time that it was queued or dead. */
export function RunningTime({ started_at, ran_ms, running_since }: Job) {
  if (running_since) return <Ticking from={Date.parse(running_since) - ran_ms} />;
  return started_at ? duration(ran_ms) : '–';
}
