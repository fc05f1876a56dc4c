import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { REQUEUE } from '../../src/jobs/outcome.ts';
import { MAX_PAGE_BYTES } from '../../src/store/jobs/transcripts.ts';
import { startApiWithFakeWorker } from '../api/fake-worker.ts';

/** This is long enough for a transcript that holds it to be compressed. */
const GUIDE = readFileSync('docs/internals/architecture.md', 'utf8').repeat(3);
const INSTRUCTIONS = readFileSync('docs/internals/storage.md', 'utf8');

const says = (content) => ({ type: 'input', messages: [{ role: 'user', content }] });
const withoutTimes = (entries) => entries.map((entry) => ({ ...entry, at: undefined }));

async function open(batch = { jobs: [{ prompt: 'Work' }] }) {
  const api = await startApiWithFakeWorker();
  const { id } = await api.post('/v1/batches', batch);
  const { items: jobs } = await api.get(`/v1/jobs?batch_id=${id}`);
  async function pagesOf(job, limit = 1000, route = 'transcript') {
    const pages = [];
    for (let query = ''; query !== null; ) {
      const { items, next_cursor } = await api.get(`/v1/jobs/${job.id}/${route}?limit=${limit}${query}`);
      pages.push(items);
      query = next_cursor && `&cursor=${next_cursor}`;
    }
    return pages;
  }
  const storedBytes = async (job) =>
    Buffer.concat(await api.redis.client.lrangeBuffer(`sluice:job:${job.id}:transcript`, 0, -1)).length;
  return { ...api, id, jobs, pagesOf, storedBytes };
}

test('a transcript reads the same from any position, whether or not its entries are compressed', async () => {
  const { jobs, claim, store, pagesOf, storedBytes } = await open();
  const odd = ['two\nlines', '\0deadbeef\0', 'half a pair \ud83d', '$& $1', '水闸', ''].map(says);
  const entries = [...odd, ...Array.from({ length: 20 }, (_, turn) => says(`${turn} ${GUIDE}`)), ...odd];
  const first = await claim(jobs[0]);
  for (const entry of entries.slice(0, -3)) await first.journal.save({ entries: [entry] });
  await first.journal.compress();
  await store.attempts.finish(first, REQUEUE);
  const { journal } = await claim(jobs[0]);
  await journal.save({ entries: entries.slice(-3) });

  expect(await storedBytes(jobs[0])).toBeLessThan(GUIDE.length * 2);
  expect(withoutTimes(await journal.conversation())).toEqual(entries);
  for (const limit of [3, 17, entries.length])
    expect(withoutTimes((await pagesOf(jobs[0], limit)).flat())).toEqual(entries);
});

test('a batch stores its jobs’ system prompt and instructions once, until it expires', async () => {
  const batch = { defaults: { instructions: INSTRUCTIONS }, jobs: [{ prompt: 'One' }, { prompt: 'Two' }] };
  const { id, jobs, claim, store, redis, pagesOf, storedBytes } = await open(batch);
  for (const job of jobs) {
    const attempt = await claim(job);
    const { messages } = says(`${INSTRUCTIONS}\n\n${job.prompt}`);
    const { shared_prefix_lengths } = attempt.spec;
    const start = { type: 'start', api: 'anthropic', system: GUIDE, tools: [], shared_prefix_lengths, messages };
    await attempt.journal.save({ entries: [start] });
    await attempt.journal.compress();
    await store.attempts.finish(attempt, { kind: 'done', result: { text: 'Done.', commit: null, files: [] } });

    expect(await storedBytes(job)).toBeLessThan(400);
    expect(withoutTimes((await pagesOf(job)).flat())).toEqual([start]);
  }
  expect(await redis.client.hlen(`sluice:batch:${id}:texts`)).toBe(3);

  while (await store.maintenance.expire(-1000));
  expect(await redis.client.keys(`sluice:batch:${id}*`)).toEqual([]);
});

test('an attempt that has lost its job compresses nothing', async () => {
  const { jobs, claim, store, redis } = await open();
  const { journal } = await claim(jobs[0]);
  await journal.save({ entries: [says(GUIDE), says('More')] });
  await store.jobs.cancel(jobs[0].id);
  const stored = () => redis.client.lrange(`sluice:job:${jobs[0].id}:transcript`, 0, -1);
  const before = await stored();
  await journal.compress();
  expect(await stored()).toEqual(before);
});

test('a page is limited in bytes, but has at least one entry, and a resumed job gets them all', async () => {
  const { jobs, claim, pagesOf } = await open();
  const entries = [0.4, 0.4, 0.4, 1.1, 0].map((share) => says('x'.repeat(share * MAX_PAGE_BYTES)));
  const { journal } = await claim(jobs[0]);
  for (const entry of entries) await journal.save({ entries: [entry] });
  await journal.saved;

  for (const route of ['transcript', 'conversation'])
    expect((await pagesOf(jobs[0], 1000, route)).map((page) => page.length)).toEqual([2, 1, 1, 1]);
  expect(await journal.conversation()).toHaveLength(entries.length);
});

test('a job has its batch’s long instructions, until an update or a retry replaces them', async () => {
  const instructions = `${INSTRUCTIONS} 水闸`;
  const batch = { defaults: { instructions }, jobs: ['a', 'b'].map((key) => ({ key, prompt: 'Work' })) };
  const { id, jobs, redis, request, post, kill, read } = await open(batch);
  expect(jobs).toMatchObject([{ instructions }, { instructions }]);
  expect(await redis.client.hstrlen(`sluice:job:${jobs[1].id}`, 'spec')).toBeLessThan(1000);
  const update = async (body) => (await request('PUT', `/v1/batches/${id}`, body)).body.last_update;
  expect(await update(batch)).toMatchObject({ changed: 0 });

  await kill(jobs[0]);
  await post('/v1/dead-letters/retry', { job_ids: [jobs[0].id], overrides: { instructions: 'Be brief' } });
  expect((await read(jobs[0])).instructions).toBe('Be brief');
  await update({ jobs: batch.jobs });
  expect(await read(jobs[1])).not.toHaveProperty('instructions');
});
