import { CronExpressionParser } from 'cron-parser';
import { messageOf } from './text.ts';

/** Clocks change by at most two hours. */
const CHANGE_MS = 3 * 3600_000;
const FORM =
  'Write five fields (minute, hour, day of the month, month, day of the week), such as "0 3 * * *", or six with seconds first';

export function cronFault(cron: string): string | undefined {
  const fields = cron.trim().split(/\s+/);
  if (fields.length !== 5 && fields.length !== 6) return `"${cron}" is not a cron expression. ${FORM}`;
  // The parser would pick a new random value for it each time.
  if (fields.some((field) => /(^|,)H/i.test(field))) return `"H" is not supported. Give a number in its place`;
  try {
    nextTick({ cron, timezone: 'UTC' }, 0);
    return undefined;
  } catch (error) {
    const [, value, range] = /got (?:value|range) (\S+) expected range (\S+)/.exec(messageOf(error)) ?? [];
    if (value) return `In "${cron}", ${value} is out of range: that field takes ${range}. ${FORM}`;
    if (/day of month definition|loop limit/i.test(messageOf(error)))
      return `"${cron}" names a day that never comes. Check the day and the month`;
    return `"${cron}" is not a cron expression (${messageOf(error)}). ${FORM}`;
  }
}

interface Timing {
  cron: string;
  timezone: string;
}

const offsetAt = (timeZone: string, at: number): string | undefined =>
  new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }).formatToParts(at).at(-1)?.value;

/**
 * The first time after `after`. A time that the clocks skip comes as much later as they jumped, and one that they
 * repeat comes once. The parser gets that right only if it walks through the change, so near one it starts earlier.
 */
export function nextTick({ cron, timezone }: Timing, after: number): number {
  const parse = (from: number) =>
    CronExpressionParser.parse(cron.trim(), { currentDate: new Date(from), tz: timezone });
  let ticks = parse(after);
  const isEveryHour = ticks.fields.hour.values.length === 24;
  if (!isEveryHour && offsetAt(timezone, after - CHANGE_MS) !== offsetAt(timezone, after))
    ticks = parse(after - CHANGE_MS);
  for (;;) {
    const tick = ticks.next().getTime();
    if (tick > after) return tick;
  }
}

/** The last time up to `now`, given one that is. It takes a few dozen steps however many were missed. */
export function lastTick(timing: Timing, known: number, now: number): number {
  let [tick, none] = [known, now];
  while (nextTick(timing, tick) <= now) {
    const middle = Math.floor((tick + none) / 2);
    const next = nextTick(timing, middle);
    if (next <= now) tick = next;
    else none = middle;
  }
  return tick;
}
