import { expect, test } from 'vitest';
import { createProgressView } from '../../src/cli/format/progress.ts';

const batch = (counts, waiting = {}, cost_usd = 1.5) => ({
  counts: { queued: 0, running: 0, succeeded: 0, dead: 0, cancelled: 0, skipped: 0, ...counts },
  waiting,
  usage: { cost_usd },
});

function open({ live = false, columns = 80 } = {}) {
  const writes = [];
  const clock = { ms: 0 };
  const output = { columns, write: (text) => writes.push(text) };
  return { writes, clock, output, view: createProgressView(output, { live, now: () => clock.ms }) };
}

test('piped output gets a plain line only when a count changes', () => {
  const { view, writes } = open();
  view.update(batch({ running: 2, queued: 8 }, { slot: 3, quota: 5, budget: 0 }));
  view.update(batch({ running: 2, queued: 8 }, { slot: 3, quota: 5 }, 2));
  view.log('Hello');
  view.update(batch({ succeeded: 9, dead: 1 }, {}, null));

  expect(writes).toEqual([
    '0/10 done, 2 running, 8 waiting (5 on quota, 3 on slot), $1.50\n',
    'Hello\n',
    '9/10 done, 1 dead, cost unknown\n',
  ]);
});

test('a job that keeps its slot while it waits is shown once, as waiting', () => {
  const { view, writes } = open();
  view.update(batch({ running: 4, queued: 6 }, { slot: 6, rate_limit: 3 }));
  expect(writes[0]).toContain('1 running, 9 waiting (6 on slot, 3 on rate limit)');
});

test('the time left is estimated from the jobs that ended since the view opened, and is omitted while nothing runs', () => {
  const { view, writes, clock } = open();
  view.update(batch({ succeeded: 500, running: 10, queued: 100 }));
  clock.ms = 60_000;
  view.update(batch({ succeeded: 510, running: 10, queued: 90 }));
  view.update(batch({ succeeded: 510, queued: 100 }, { quota: 100 }));
  expect(writes.map((line) => /about (.*) left/.exec(line)?.[1])).toEqual([undefined, '10 min', undefined]);
});

test.each([2, 20, 40, 80, 200])('the bar fits a terminal of %i columns', (columns) => {
  const { view, writes } = open({ live: true, columns });
  view.update(batch({ succeeded: 5000, running: 90, queued: 4910 }, { slot: 4000, rate_limit: 900, backoff: 10 }));
  for (const line of writes[0].split('\n')) expect(line.length).toBeLessThan(columns);
});

test('a message goes above the bar, however the terminal has wrapped it, and below once the view is closed', () => {
  const { view, writes, output } = open({ live: true });
  view.update(batch({ succeeded: 1, running: 1 }));
  view.log('Hello');
  output.columns = 30;
  view.log('Narrower');
  view.close();
  view.log('Bye');

  expect(writes[0]).toBe(`${'█'.repeat(13)}${'░'.repeat(13)} 1/2 done, $1.50\n1 running\n`);
  expect(writes[1]).toBe(`\r\x1b[2A\x1b[JHello\n${writes[0]}`);
  expect(writes[2]).toContain('\r\x1b[3A\x1b[JNarrower\n');
  expect(writes[3]).toBe('Bye\n');
});
