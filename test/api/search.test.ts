import { expect, test } from 'vitest';
import { failed } from '../../src/jobs/outcome.ts';
import { startApiWithFakeWorker } from './fake-worker.ts';
import { prompts, startApi } from './support.ts';

/** Follows a search's cursors to the end, and returns the keys on each page. */
async function pagesOf(api, query) {
  const pages = [];
  for (let cursor = ''; cursor !== null; ) {
    const page = await api.get(`/v1/jobs?${new URLSearchParams({ ...query, ...(cursor && { cursor }) })}`);
    pages.push(page.items.map((job) => job.key));
    cursor = page.next_cursor;
  }
  return pages;
}

test('a search finds plain text in any case, in keys, prompts, paths and errors, within the other filters', async () => {
  const api = await startApiWithFakeWorker();
  await api.post('/v1/jobs', { key: 'loose', prompt: 'Port the ledger' });
  const batch = await api.batch({
    defaults: { env: { HINT: 'unsearched' }, metadata: { note: 'unsearched' } },
    jobs: [
      { key: 'Ledger.ts', prompt: 'Port it' },
      { key: 'worded', prompt: 'Say "ΟΔΟΣΗΜΑ" in C:\\Étude, 100% (a+b)\nof the ledger' },
      { key: 'scoped', prompt: 'Port it', scope: { write: ['src/ledger/**'], read: ['docs/guide.md'] } },
      { key: 'changed', prompt: 'Port it' },
      { key: 'broken', prompt: 'Port it' },
    ],
  });
  const [, , scoped, changed, broken] = batch.jobs;
  const flags = [{ kind: 'tests_weakened', path: 'lib/ledger.test.ts', detail: '1 test is now skipped' }];
  await api.end(changed, { kind: 'done', result: { text: 'Done.', commit: null, files: [flags[0].path], flags } });
  await api.end(broken, failed('verify_failed', 'error TS2304: Cannot find name "Ledger".'));
  const find = async (q, filter) => (await pagesOf(api, { q, ...filter })).flat();

  const inBatch = ['Ledger.ts', 'worded', 'scoped', 'changed', 'broken'];
  expect(await find('LEDGER')).toEqual(['loose', ...inBatch]);
  for (const q of ['"οδος', 'c:\\étude', '100% (a+b)\nof']) expect(await find(q), q).toEqual(['worded']);
  for (const q of ['docs/guide', '/**', scoped.id]) expect(await find(q), q).toEqual(['scoped']);
  for (const q of ['ts2304', 'verify_failed']) expect(await find(q), q).toEqual(['broken']);
  for (const q of ['unsearched', 'l.dger', '.*', 'prompt', 'test-model']) expect(await find(q), q).toEqual([]);
  expect(await find('')).toHaveLength(6);

  expect(await find('ledger', { batch_id: batch.id })).toEqual(inBatch);
  expect(await find('ledger', { batch_id: batch.id, state: 'dead' })).toEqual(['broken']);
  expect(await find('ledger', { flag: 'any' })).toEqual(['changed']);
  expect(await find('ts2304', { flag: 'tests_weakened' })).toEqual([]);
  expect(await pagesOf(api, { q: 'port', order: 'newest', limit: 2, batch_id: batch.id })).toEqual([
    ['broken', 'changed'],
    ['scoped', 'Ledger.ts'],
  ]);
  expect((await api.get('/v1/jobs?q=ts2304')).items).toEqual([await api.read(broken)]);
  expect(Object.values(await api.issues(`/v1/jobs?q=${'x'.repeat(1025)}`))).toEqual([
    'Search for at most 1024 characters',
  ]);
});

test.each([
  ['many jobs', prompts(5001)],
  ['long prompts', Array.from({ length: 21 }, () => ({ prompt: 'x'.repeat(1_100_000) }))],
])('a search of %s ends its page early, and its cursor leads to the rest', async (_name, filler) => {
  const api = await startApi();
  const jobs = [{ key: 'first', prompt: 'old needle' }, ...filler, { key: 'last', prompt: 'needle' }];
  await api.post('/v1/batches', { jobs });

  expect(await pagesOf(api, { q: 'needle' })).toEqual([['first'], ['last']]);
  expect(await pagesOf(api, { q: 'old needle', order: 'newest' })).toEqual([[], ['first']]);
});
