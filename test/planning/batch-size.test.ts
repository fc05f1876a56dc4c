import { expect, test } from 'vitest';
import { BatchSize } from '../../src/planning/batch-size.ts';
import { prompts, startApi } from '../api/support.ts';
import { makeRepo } from '../support/repo.ts';

const LONG = 'x'.repeat(3_000_000);

test('a small request that would expand past the limit is refused, and stores nothing', async () => {
  const api = await startApi();
  const repo = makeRepo(Object.fromEntries(Array.from({ length: 100 }, (_, i) => [`f${i}.txt`, '']))).path;
  const tooLarge = expect.stringContaining('the first 90 jobs already exceed the limit of 256 MiB');

  const template = { repo, for_each: { files: '*.txt', prompt: `{{path}} ${LONG}` } };
  expect(await api.issues('/v1/batches', template)).toEqual({ '/for_each': tooLarge });
  const withDefaults = { defaults: { instructions: LONG }, jobs: prompts(50) };
  expect(await api.issues('/v1/batches?dry_run=true', withDefaults)).toEqual({
    '': expect.stringContaining('exceed the 128 MiB that a dry run can list'),
  });
  expect((await api.get('/v1/batches')).items).toEqual([]);
});

test('one wide character doubles what a job counts for', () => {
  const size = new BatchSize();
  size.add({ prompt: 'a' }, ['jobs']);
  const narrow = size.bytes;
  size.add({ prompt: '水' }, ['jobs']);
  expect(size.bytes).toBe(3 * narrow);
});

test('the entries of depends_on are limited in all', () => {
  const size = new BatchSize();
  const job = { depends_on: Array.from({ length: 200_000 }, () => 'k') };
  for (let jobs = 0; jobs < 25; jobs++) size.add(job, ['jobs']);
  expect(() => size.add({ depends_on: ['k'] }, ['jobs'])).toThrow('Use `stage`');
});
