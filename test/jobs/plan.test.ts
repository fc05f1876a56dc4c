import { expect, test } from 'vitest';
import { orderJobs } from '../../src/jobs/order.ts';
import { costRange, planShape } from '../../src/jobs/plan.ts';

const shapeOf = (jobs) =>
  planShape(
    jobs.map((job) => ({ repo: '/repo', branch: 'b', ...job })),
    orderJobs(jobs).order,
  );
const many = (count, make) => Array.from({ length: count }, (_, i) => make(i));

test('the order is by stage, then dependencies, then position', () => {
  const jobs = [{ stage: 1 }, { depends_on: ['b'] }, { key: 'b' }, {}, { stage: -1 }];
  expect(orderJobs(jobs)).toEqual({ order: [4, 2, 1, 3, 0], issues: [] });
});

test.each([
  [
    'a cycle',
    [{ depends_on: ['a'] }, { key: 'a', depends_on: ['b'] }, { key: 'b', depends_on: ['a'] }],
    '"a" → "b" → "a"',
  ],
  ['a job that depends on itself', [{ key: 'a', depends_on: ['a'] }], '"a" → "a"'],
  ['an unknown key', [{ depends_on: ['ghost'] }], '"ghost"'],
  ['a key used twice', [{ key: 'a' }, { key: 'a' }], 'has the key "a"'],
  ['a dependency in a later stage', [{ key: 'a', stage: 1 }, { depends_on: ['a'] }], '"a" is in stage 1'],
])('%s is reported', (_, jobs, message) => {
  expect(orderJobs(jobs).issues).toMatchObject([{ detail: expect.stringContaining(message) }]);
});

test('a plan follows dependencies, locks and stages', () => {
  const jobs = [
    { key: 'a' },
    { key: 'b', depends_on: ['a'], locks: ['db'] },
    { key: 'c', locks: ['db'] },
    {},
    { stage: 1 },
  ];
  expect(shapeOf(jobs)).toEqual({
    longest_chain: ['a', 'b', 'c', '#4'],
    max_parallel: 2,
    bottlenecks: [{ path: 'db', jobs: 1 }],
    suggested_concurrency: 2,
  });
});

test('a plan reports the wider of two scopes as the bottleneck', () => {
  const jobs = [{ scope: ['src/**/*.ts'] }, ...many(300, (i) => ({ scope: [`src/${i}.ts`] }))];
  expect(shapeOf(jobs)).toMatchObject({ max_parallel: 300, bottlenecks: [{ path: 'src/**/*.ts', jobs: 300 }] });
});

test('a wide scope follows the longest chain below it, however many jobs came since', () => {
  const chain = many(3, (i) => ({ key: `c${i}`, scope: ['src/shared.ts'] }));
  const jobs = [...chain, ...many(300, (i) => ({ scope: [`src/${i}.ts`] })), { key: 'all', scope: { read: ['src'] } }];
  expect(shapeOf(jobs).longest_chain).toEqual(['c0', 'c1', 'c2', 'all']);
});

test('a cost range needs past jobs for every model', () => {
  const known = { jobs: 10, costsUsd: many(11, (i) => i) };
  expect(costRange([known])).toEqual({ low_usd: 10, high_usd: 90, past_jobs: 11 });
  expect(costRange([known, { jobs: 1, costsUsd: [] }])).toBeNull();
});
