import { CronExpressionParser } from 'cron-parser';

const DAY_MS = 24 * 3600_000;
const FORM =
  'Write five fields (minute, hour, day of the month, month, day of the week), such as "0 3 * * *", or six with seconds first';
const FIELDS = [
  { name: 'second', takes: '0-59' },
  { name: 'minute', takes: '0-59' },
  { name: 'hour', takes: '0-23' },
  { name: 'day of the month', takes: '1-31' },
  { name: 'month', takes: '1-12 or JAN-DEC' },
  { name: 'day of the week', takes: '0-7 or SUN-SAT' },
];

interface Timing {
  cron: string;
  timezone: string;
}

/** The parser sees only what a clock on the wall shows, as if it were UTC. Clock changes are dealt with here. */
const parse = (cron: string, afterWall = 0) =>
  CronExpressionParser.parse(cron.trim(), { currentDate: new Date(afterWall), tz: 'UTC' });

function everFires(fields: string[]): boolean {
  try {
    return parse(fields.join(' ')).hasNext();
  } catch {
    return false;
  }
}

export function cronIssue(cron: string): string | undefined {
  const given = cron.trim().split(/\s+/);
  if (given.length !== 5 && given.length !== 6) return `"${cron}" is not a cron expression. ${FORM}`;
  const fields = given.length === 5 ? ['0', ...given] : given;
  for (const [place, { name, takes }] of FIELDS.entries()) {
    const field = fields[place] ?? '';
    // The parser would pick a new random value for an H each time.
    if (!/(?<!T)H/i.test(field) && everFires(fields.map((_, other) => (other === place ? field : '*')))) continue;
    return `In "${cron}", the ${name} cannot be "${field}". It takes ${takes}: one value, "*", a list (1,5), a range (1-5) or a step (*/5), with no value twice`;
  }
  return everFires(fields) ? undefined : `"${cron}" names a day that never comes. Check the day and the month`;
}

/** Gives how far the zone's clocks are ahead of UTC at any time, in milliseconds. */
function offsetsOf(timeZone: string): (at: number) => number {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  return (at) => {
    const [, sign, hours = 0, minutes = 0] = /GMT(\D)(\d+):(\d+)/.exec(format.format(at)) ?? [];
    return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}

/** The first time after `low` of which `holds` is true. It must be true of `high`, and stay true once it is. */
function firstTime(low: number, high: number, holds: (at: number) => boolean): number {
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (holds(middle)) high = middle;
    else low = middle;
  }
  return high;
}

/**
 * The first time after `after`. A time that the clocks skip comes as much later as they jumped. One that they repeat
 * comes once, unless the expression is for every hour: that should not fall silent for one.
 */
export function nextTick({ cron, timezone }: Timing, after: number): number {
  const offsetAt = offsetsOf(timezone);
  const firstUnder = (offset: number, since: number): number =>
    parse(cron, since + offset)
      .next()
      .getTime() - offset;
  const [start, end] = [after - DAY_MS, after + 2 * DAY_MS];
  const [early, late] = [offsetAt(start), offsetAt(end)];

  let tick = firstUnder(early, after);
  if (early !== late) {
    const changeAt = firstTime(start, end, (at) => offsetAt(at) !== early);
    const skipped = Math.max(0, late - early);
    const repeated = parse(cron).fields.hour.values.length === 24 ? 0 : Math.max(0, early - late);
    const byNewClocks = firstUnder(late, Math.max(after, changeAt + repeated - 1));
    tick = tick < changeAt + skipped ? Math.min(tick, byNewClocks) : byNewClocks;
  }
  // The clocks may change before a far tick, so it is looked for again from close by.
  return tick <= end ? tick : nextTick({ cron, timezone }, tick - DAY_MS);
}

/** The last time up to `now`, given one that is. It takes a few dozen steps however many were missed. */
export const lastTick = (timing: Timing, known: number, now: number): number =>
  nextTick(timing, known) > now ? known : firstTime(known, now, (at) => nextTick(timing, at) > now);
