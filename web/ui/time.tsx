import type { Job } from '../api/types.ts';
import { useDaemonTime } from '../lib/clock.ts';
import { dateTime, duration } from '../lib/format.ts';

const wholeSeconds = (ms: number): string => duration(Math.round(ms / 1000) * 1000);

/** "5m 3s ago", or a countdown: "in 12s". A time that is `due` is never said to have passed. */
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

/** It counts up until there is an end. */
export function Elapsed({ from, to }: { from: string; to: string | null }) {
  return to ? duration(Date.parse(to) - Date.parse(from)) : <Ticking from={Date.parse(from)} />;
}

/** Its waits in the queue, and the time that it lay dead, do not count. */
export function TimeRun({ started_at, ran_ms, running_since }: Job) {
  if (running_since) return <Ticking from={Date.parse(running_since) - ran_ms} />;
  return started_at ? duration(ran_ms) : '–';
}
