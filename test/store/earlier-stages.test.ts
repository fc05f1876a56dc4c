import { expect, test } from 'vitest';
import { PromptContext } from '../../src/agents/prompt-context.ts';
import { startApiWithFakeWorker } from '../api/fake-worker.ts';

async function open(firstStage, text) {
  const api = await startApiWithFakeWorker();
  const keys = Array.from({ length: firstStage }, (_, i) => `k${i}`);
  const jobs = [...keys.map((key) => ({ key, prompt: 'First' })), { key: 'last', prompt: 'Second', stage: 1 }];
  const { id } = await api.post('/v1/batches', { jobs });
  const list = async () => (await api.get(`/v1/jobs?batch_id=${id}`)).items;
  const finish = async (job) =>
    api.store.attempts.finish(await api.claim(job), { kind: 'done', result: { text, commit: null, files: [] } });
  for (const job of (await list()).slice(0, -1)) await finish(job);
  const contextOf = (more) => new PromptContext({ prompt: 'Second', stage: 1, ...more }, id, api.store.relatedJobs);
  const hashReads = async () =>
    Number(/cmdstat_hmget:calls=(\d+)/.exec(await api.redis.client.info('commandstats'))[1]);
  return { ...api, id, keys, list, finish, contextOf, hashReads };
}

const headingsIn = (file) => Array.from(file.toString().matchAll(/^## (.*)$/gm), ([, key]) => key);

test('the jobs of a stage share one read of the earlier results, and read no more than they need', async () => {
  const { keys, contextOf, hashReads } = await open(60, 'word '.repeat(400));
  const before = await hashReads();
  const task = await contextOf().task();
  expect(task).toContain('The results of all 60 earlier jobs');
  expect(task).not.toContain('word');
  expect((await hashReads()) - before).toBeLessThan(30);

  expect(headingsIn(await contextOf().resultsFile())).toEqual(keys);
  const afterFirst = await hashReads();
  expect(headingsIn(await contextOf().resultsFile())).toEqual(keys);
  expect((await hashReads()) - afterFirst).toBeLessThan(5);
});

test('a dependency in an earlier stage is listed first, and counted once', async () => {
  const context = (await open(3, 'Done.')).contextOf({ depends_on: ['k2'] });
  expect(headingsIn(await context.resultsFile())).toEqual(['k2', 'k0', 'k1']);
  expect(await context.task()).toContain('The results of all 3 earlier jobs');
});

test('a change to an earlier stage reaches the next job', async () => {
  const { id, post, request, list, finish, contextOf } = await open(1, 'Done.');
  const results = async () => (await contextOf().resultsFile()).toString();
  expect(await results()).toBe('## k0\n\nDone.\n');

  await post(`/v1/batches/${id}/jobs`, { jobs: [{ key: 'a', prompt: 'Late' }] });
  expect(await results()).toContain('## a\n\n(no result: queued)');

  // The two jobs trade stages, so the counts stay the same.
  const jobs = [
    { key: 'k0', prompt: 'First' },
    { key: 'a', prompt: 'Late', stage: 1 },
    { key: 'last', prompt: 'Second' },
  ];
  await request('PUT', `/v1/batches/${id}`, { jobs });
  expect(headingsIn(await results())).toEqual(['k0', 'last']);

  await finish((await list()).find(({ key }) => key === 'last'));
  expect(await results()).toContain('## last\n\nDone.');
});
