import { expect, test } from 'vitest';
import { estimateBatch } from '../../src/jobs/estimate.ts';
import { orderJobs } from '../../src/jobs/order.ts';
import { sampleCanary } from '../../src/planning/canary-sample.ts';
import { roundsOf } from '../../src/planning/plan-batch.ts';

/** Samples a job for each file. `files` gives each file's size, and `more` gives some jobs other fields. */
async function sample(files, count, more = {}) {
  const target = { repo: '/repo', base_commit: 'c0', branch: 'b' };
  const specs = Object.keys(files).map((key) => ({ key, scope: [key], priority: 0, ...target, ...more[key] }));
  const jobs = { newJobs: specs.map((spec) => ({ id: spec.key, spec })), order: orderJobs(specs).order };
  const read = async (paths) => new Map(paths.map((path) => [path, Buffer.alloc(files[path])]));
  const workspaces = { readTree: async () => ({ paths: Object.keys(files), read }) };
  const { order, weights } = await sampleCanary(workspaces, jobs, roundsOf(jobs).firstRound, count);
  expect(order.toSorted((a, b) => a - b)).toEqual([...specs.keys()]);
  return { keys: order.slice(0, count).map((position) => specs[position].key), weights };
}

const FOLDERS = { 'a/1': 9, 'a/2': 9, 'a/x/3': 9, 'b/4': 9, 'b/5': 9, 'c/6': 9 };
const many = Object.fromEntries(Array.from({ length: 3000 }, (_, i) => [`src/${i}`, 9]));

test.each([
  ['equal files stay in order', many, {}, ['src/0', 'src/1', 'src/2']],
  ['folders differ', FOLDERS, {}, ['a/1', 'b/4', 'c/6']],
  ['sizes differ', { a: 100, b: 100, c: 2000, d: 100, e: 90_000 }, {}, ['a', 'e', 'c']],
  ['a dependent job stays behind', FOLDERS, { 'b/4': { depends_on: ['a/2'] } }, ['a/1', 'b/5', 'c/6']],
  ['an overlapping job stays behind', FOLDERS, { 'c/6': { scope: ['c/6', 'a/2'] } }, ['a/1', 'b/4', 'a/x/3']],
  [
    'later stages and lower priorities stay behind',
    FOLDERS,
    { 'b/4': { stage: 1 }, 'c/6': { priority: -1 } },
    ['a/1', 'b/5', 'a/x/3'],
  ],
])('a canary’s sample when %s', async (_, files, more, expected) => {
  expect((await sample(files, 3, more)).keys).toEqual(expected);
});

test('a rare huge file in the sample does not inflate the estimate', async () => {
  const files = { ...Object.fromEntries(Array.from({ length: 99 }, (_, i) => [`f${i}`, 100])), huge: 100_000 };
  const { keys, weights } = await sample(files, 2);
  const measured = keys.map((key) => ({
    usd: files[key] / 1000,
    tokens: files[key],
    ranMs: 1000,
    weight: weights[key],
  }));
  const progress = { spent: { usd: 0, tokens: 0 }, queued: 100, slots: 8, chainLength: 1 };

  expect(keys).toEqual(['f0', 'huge']);
  expect(estimateBatch(measured, progress)).toEqual({
    measured_jobs: 2,
    cost_usd: 109.9,
    tokens: 109_900,
    remaining_ms: 13_000,
    concurrency: 8,
  });
  expect(estimateBatch(measured, { ...progress, chainLength: 50, spent: { usd: null, tokens: 100 } })).toMatchObject({
    cost_usd: null,
    tokens: 110_000,
    remaining_ms: 50_000,
    concurrency: 2,
  });
  expect(estimateBatch([], progress)).toBeUndefined();
});
