import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { prompts, startApi } from './support.ts';

test('concurrent requests with one idempotency key create one object', async () => {
  const api = await startApi();
  const send = (path, key, body) => api.request('POST', path, body, { 'idempotency-key': key });
  for (const [path, body] of Object.entries({ '/v1/jobs': { prompt: 'a' }, '/v1/batches': { jobs: prompts(3) } })) {
    const responses = await Promise.all(Array.from({ length: 10 }, () => send(path, path, body)));
    const seen = responses.map(({ status, headers }) => `${status} ${headers.get('location')}`);
    expect(new Set(seen)).toEqual(new Set([`201 ${path}/${responses[0].body.id}`]));
  }
  const conflicting = await Promise.all(prompts(3).map((job) => send('/v1/jobs', 'contested', job)));

  expect(conflicting.map(({ status }) => status).sort((a, b) => a - b)).toEqual([201, 422, 422]);
  expect((await send('/v1/batches', '/v1/jobs', { jobs: prompts(1) })).status).toBe(422);
  expect((await api.get('/v1/jobs')).items).toHaveLength(5);
  expect(await api.redis.client.keys('sluice:intake:*')).toEqual([]);
});

test('a repeated request may order its fields differently, and succeeds although the repository has changed', async () => {
  const api = await startApi();
  const repo = makeRepo();
  const send = (body) => api.request('POST', '/v1/jobs', body, { 'idempotency-key': 'k' });
  const first = await send({ prompt: 'a', repo: repo.path, branch: 'work', metadata: { a: 1, b: 2 } });
  repo.git('checkout', '-b', 'work');

  const again = await send({ metadata: { b: 2, a: 1 }, branch: 'work', repo: repo.path, prompt: 'a' });

  expect([again.status, again.body]).toEqual([201, first.body]);
});

test('a replay has the warnings of the first reply', async () => {
  const api = await startApi();
  const job = { key: 'a', prompt: 'Convert {{path}}' };
  const { id } = await api.post('/v1/batches', { jobs: prompts(1), max_concurrent: 2 });
  for (const [method, path, body] of [
    ['POST', '/v1/jobs', job],
    ['POST', '/v1/batches', { jobs: [job] }],
    ['POST', `/v1/batches/${id}/jobs`, { jobs: [job] }],
    ['PUT', `/v1/batches/${id}`, { jobs: [job] }],
  ]) {
    const send = async () => (await api.request(method, path, body, { 'idempotency-key': path })).body.warnings;
    const [first, concurrent] = await Promise.all([send(), send()]);
    expect(first, path).toContainEqual(expect.any(String));
    expect([concurrent, await send()]).toEqual([first, first]);
  }
});
