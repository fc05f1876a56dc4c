import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cronIssue, lastTick, nextTick } from '../../src/jobs/cron.ts';

const [MINUTE, HOUR, DAY] = [60_000, 3600_000, 86_400_000];
const SEEDED = { seed: 20_270_314, numRuns: 150 };

function ticksAfter(timing, after, count) {
  let tick = Date.parse(after);
  return Array.from({ length: count }, () => (tick = nextTick(timing, tick)));
}

// biome-ignore format: a table
test.each([
  ['midnight', '0 0 * * *', 'Asia/Shanghai', '2026-12-31T23:59:59.999+08:00', ['2027-01-01T00:00+08:00', '2027-01-02T00:00+08:00']],
  ['a weekday of the zone, not of UTC', '0 3 * * MON', 'Asia/Shanghai', '2027-01-01T00:00Z', ['2027-01-04T03:00+08:00']],
  ['a zone 45 minutes off', '0 3 * * *', 'Asia/Kathmandu', '2027-01-01T00:00Z', ['2027-01-02T03:00+05:45']],
  ['seconds', '*/20 * * * * *', 'UTC', '2027-01-01T23:59:30Z', ['2027-01-01T23:59:40Z', '2027-01-02T00:00Z']],
  ['a leap day', '0 0 29 2 *', 'Europe/Berlin', '2027-07-01T00:00Z', ['2028-02-29T00:00+01:00', '2032-02-29T00:00+01:00']],
  ['a skipped time', '30 2 * * *', 'America/New_York', '2027-03-13T12:00Z', ['2027-03-14T03:30-04:00', '2027-03-15T02:30-04:00']],
  ['a skipped time, from far off', '30 2 14 3 *', 'America/New_York', '2026-07-01T00:00Z', ['2027-03-14T03:30-04:00']],
  ['a repeated time', '30 1 * * *', 'America/New_York', '2027-11-06T12:00Z', ['2027-11-07T01:30-04:00', '2027-11-08T01:30-05:00']],
  ['a repeated time, from far off', '30 1 7 11 *', 'America/New_York', '2027-01-01T00:00Z', ['2027-11-07T01:30-04:00']],
  ['every hour of a long night', '0 * * * *', 'Europe/London', '2027-10-31T00:30+01:00', ['2027-10-31T01:00+01:00', '2027-10-31T01:00Z', '2027-10-31T02:00Z']],
  ['a skipped midnight', '0 0 * * SUN', 'America/Havana', '2027-03-10T00:00Z', ['2027-03-14T01:00-04:00', '2027-03-21T00:00-04:00']],
  ['a skipped half hour', '10,35 2 * * *', 'Australia/Lord_Howe', '2027-10-02T00:00Z', ['2027-10-03T02:35+11:00', '2027-10-03T02:40+11:00']],
  ['a repeated half hour', '45 1 * * *', 'Australia/Lord_Howe', '2027-04-03T00:00Z', ['2027-04-04T01:45+11:00', '2027-04-05T01:45+10:30']],
])('nextTick handles %s', (_, cron, timezone, after, expected) => {
  expect(ticksAfter({ cron, timezone }, after, expected.length)).toEqual(expected.map((time) => Date.parse(time)));
});

/** A zone, the moment that its clocks change, and by how many minutes. */
const CHANGES = [
  ['America/New_York', '2024-03-10T07:00Z', 60],
  ['America/New_York', '2024-11-03T06:00Z', -60],
  ['America/St_Johns', '2024-03-10T05:30Z', 60],
  ['America/Santiago', '2024-09-08T04:00Z', 60],
  ['America/Santiago', '2024-04-07T03:00Z', -60],
  ['America/Havana', '2024-11-03T05:00Z', -60],
  ['America/Nuuk', '2024-03-31T01:00Z', 60],
  ['Australia/Lord_Howe', '2024-10-05T15:30Z', 30],
  ['Australia/Lord_Howe', '2024-04-06T15:00Z', -30],
  ['Antarctica/Troll', '2024-10-27T01:00Z', -120],
].map(([timezone, at, minutes]) => ({ timezone, at: Date.parse(at), jump: minutes * MINUTE }));

const wallClock = (timeZone, at) => Date.parse(`${new Date(at).toLocaleString('sv', { timeZone })}Z`);

/** Every tick around a change, found by looking at each five minutes that its clocks show or skip. */
function ticksAround({ timezone, at, jump }, hours, minutes) {
  const wallAtChange = wallClock(timezone, at) - jump;
  const ticks = [];
  for (let since = -2 * DAY; since < 4 * DAY; since += 5 * MINUTE) {
    const wall = new Date(wallAtChange + since);
    if (!hours.includes(wall.getUTCHours()) || !minutes.includes(wall.getUTCMinutes())) continue;
    ticks.push(since < Math.max(0, jump) ? at + since : at + since - jump);
    if (hours.length === 24 && jump <= since && since < 0) ticks.push(at + since - jump);
  }
  return ticks.sort((a, b) => a - b);
}

const someOf = (values) => fc.subarray(values, { minLength: 1 });
const clockChanges = fc
  .record({
    change: fc.constantFrom(...CHANGES),
    hours: fc.oneof(someOf([0, 1, 2, 3, 22, 23]), fc.constant([...Array(24).keys()])),
    minutes: someOf([0, 10, 30, 35, 55]),
  })
  .map(({ change, hours, minutes }) => ({
    timing: { cron: `${minutes.join()} ${hours.join()} * * *`, timezone: change.timezone },
    changeAt: change.at,
    ticks: ticksAround(change, hours, minutes),
  }));
const nearby = fc.oneof(
  fc.integer({ min: -20 * HOUR, max: 20 * HOUR }),
  fc.integer({ min: -30, max: 30 }).map((steps) => steps * 5 * MINUTE),
);

test('around a clock change, nextTick is correct from any starting time', () => {
  const agrees = fc.property(clockChanges, nearby, ({ timing, changeAt, ticks }, shift) => {
    expect(nextTick(timing, changeAt + shift)).toBe(ticks.find((tick) => tick > changeAt + shift));
  });
  fc.assert(agrees, { ...SEEDED, numRuns: 500 });
});

test('lastTick finds the last of the missed ticks', () => {
  const agrees = fc.property(clockChanges, nearby, ({ timing, changeAt, ticks }, shift) => {
    expect(lastTick(timing, ticks[0], changeAt + shift)).toBe(ticks.findLast((tick) => tick <= changeAt + shift));
  });
  fc.assert(agrees, { ...SEEDED, numRuns: 30 });
  expect(lastTick({ cron: '* * * * * *', timezone: 'UTC' }, 0, 9000 * DAY + 1999)).toBe(9000 * DAY + 1000);
});

test.each([
  ['', /Write five fields/],
  ['@daily', /Write five fields/],
  ['0 0 3 * * * 2027', /Write five fields/],
  ['0 24 * * *', /the hour cannot be "24". It takes 0-23/],
  ['60 0 3 * * *', /the second cannot be "60"/],
  ['*/0 * * * *', /the minute cannot be "\*\/0"/],
  ['H 3 * * *', /the minute cannot be "H"/],
  ['0 22-4 * * *', /the hour cannot be "22-4"/],
  ['0 3 * * FUNDAY', /the day of the week cannot be "FUNDAY"/],
  ['0 3 30 2 *', /a date that does not exist/],
  ['0 3 31 4,6 *', /a date that does not exist/],
])('"%s" is rejected with an explanation', (cron, message) => {
  expect(cronIssue(cron)).toMatch(message);
});

test.each([' 0  3 * * * ', '0 3 * * THU', '0 3 * * mon-fri', '0 3 * * 0-7', '0 3 L * *', '0 3 * 2 1#5', '0 3 ? * 7'])(
  '"%s" is accepted',
  (cron) => {
    expect(cronIssue(cron)).toBeUndefined();
  },
);

test('every accepted expression has a next tick', () => {
  const field = fc.constantFrom('*', '*', '*', '0', '2', '31', '1-5', '*/7', '5/2', '1,2', 'L', '5L', '?', '1#2', '-1');
  const crons = fc.array(field, { minLength: 5, maxLength: 6 }).map((fields) => fields.join(' '));
  const after = Date.parse('2027-01-01T00:00Z');
  const hasNextTick = fc.property(crons, (cron) => {
    fc.pre(cronIssue(cron) === undefined);
    expect(nextTick({ cron, timezone: 'Europe/Paris' }, after)).toBeGreaterThan(after);
  });
  fc.assert(hasNextTick, { ...SEEDED, numRuns: 40 });
});
