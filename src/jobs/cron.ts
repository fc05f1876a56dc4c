import { CronExpressionParser, type CronFieldCollection } from 'cron-parser';

const DAY_MS = 24 * 3600_000;
const FORMAT_HINT =
  'Write five fields (minute, hour, day of the month, month, day of the week), such as "0 3 * * *", or six with seconds first';
const FIELDS = [
  { name: 'second', range: '0-59' },
  { name: 'minute', range: '0-59' },
  { name: 'hour', range: '0-23' },
  { name: 'day of the month', range: '1-31' },
  { name: 'month', range: '1-12 or JAN-DEC' },
  { name: 'day of the week', range: '0-7 or SUN-SAT' },
];

interface Timing {
  cron: string;
  timezone: string;
}

/** The parser is given wall-clock time as if it were UTC. `nextTick` handles changes of the UTC offset. */
const parse = (cron: string, afterWall = 0) =>
  CronExpressionParser.parse(cron.trim(), { currentDate: new Date(afterWall), tz: 'UTC' });

export const cronFields = (cron: string): CronFieldCollection => parse(cron).fields;

function everFires(fields: string[]): boolean {
  try {
    return parse(fields.join(' ')).hasNext();
  } catch {
    return false;
  }
}

export function cronIssue(cron: string): string | undefined {
  const given = cron.trim().split(/\s+/);
  if (given.length !== 5 && given.length !== 6) return `"${cron}" is not a cron expression. ${FORMAT_HINT}`;
  const fields = given.length === 5 ? ['0', ...given] : given;
  for (const [index, { name, range }] of FIELDS.entries()) {
    const field = fields[index] ?? '';
    // The parser would pick a new random value for an H each time.
    if (!/(?<!T)H/i.test(field) && everFires(fields.map((_, other) => (other === index ? field : '*')))) continue;
    return `In "${cron}", the ${name} cannot be "${field}". It takes ${range}: one value, "*", a list (1,5), a range (1-5) or a step (*/5), with no value twice`;
  }
  return everFires(fields) ? undefined : `"${cron}" names a date that does not exist. Check the day and the month`;
}

/** Returns a function that gives the zone's UTC offset at a time, in milliseconds. */
function offsetsOf(timeZone: string): (at: number) => number {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  return (at) => {
    const [, sign, hours = 0, minutes = 0] = /GMT(\D)(\d+):(\d+)/.exec(format.format(at)) ?? [];
    return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}

/** Finds the first time after `low` that satisfies `predicate`, which must hold from that time through `high`. */
function bisect(low: number, high: number, predicate: (at: number) => boolean): number {
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (predicate(middle)) high = middle;
    else low = middle;
  }
  return high;
}

/**
 * Returns the first tick after `after`. A time that a clock change skips is delayed by the size of the change. A
 * repeated time fires once, unless the expression covers every hour, in which case it fires in both hours.
 */
export function nextTick({ cron, timezone }: Timing, after: number): number {
  const offsetAt = offsetsOf(timezone);
  const nextWithOffset = (offset: number, since: number): number =>
    parse(cron, since + offset)
      .next()
      .getTime() - offset;
  const [start, end] = [after - DAY_MS, after + 2 * DAY_MS];
  const [oldOffset, newOffset] = [offsetAt(start), offsetAt(end)];

  let tick = nextWithOffset(oldOffset, after);
  if (oldOffset !== newOffset) {
    const changeAt = bisect(start, end, (at) => offsetAt(at) !== oldOffset);
    const skipped = Math.max(0, newOffset - oldOffset);
    const repeated = cronFields(cron).hour.values.length === 24 ? 0 : Math.max(0, oldOffset - newOffset);
    const tickAfterChange = nextWithOffset(newOffset, Math.max(after, changeAt + repeated - 1));
    tick = tick < changeAt + skipped ? Math.min(tick, tickAfterChange) : tickAfterChange;
  }
  // The offset may change before a distant tick, so the search is repeated from a day before it.
  return tick <= end ? tick : nextTick({ cron, timezone }, tick - DAY_MS);
}

/** Returns the last tick up to `now`, given an earlier tick `known`. A binary search keeps a long gap cheap. */
export const lastTick = (timing: Timing, known: number, now: number): number =>
  nextTick(timing, known) > now ? known : bisect(known, now, (at) => nextTick(timing, at) > now);
