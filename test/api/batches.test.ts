import { expect, test } from 'vitest';
import { TOKEN } from '../support/daemon.ts';
import { startApi } from './support.ts';

const job = (key, more) => ({ key, prompt: 'Work', ...more });

async function open(jobs) {
  const api = await startApi();
  const { id } = await api.post('/v1/batches', { jobs });
  const list = async () => (await api.get(`/v1/jobs?batch_id=${id}`)).items;
  return { ...api, path: `/v1/batches/${id}`, list };
}

test('a dry run returns the plan and stores nothing', async () => {
  const api = await startApi();
  const jobs = [job('b', { depends_on: ['a'] }), job('a'), job('c')];

  const { status, body } = await api.request('POST', '/v1/batches?dry_run=true', { jobs });

  expect(status).toBe(200);
  expect(body).toMatchObject({ jobs, longest_chain: ['a', 'b'], max_parallel: 2, cost: null });
  expect([(await api.get('/v1/batches')).items, (await api.get('/v1/jobs')).items]).toEqual([[], []]);
});

test('a validation issue is reported once, where it was written', async () => {
  const api = await startApi();
  const body = { defaults: { scope: ['../up'] }, jobs: [job('a'), job('b', { depends_on: ['a', 'ghost'] })] };

  expect(await api.issues('/v1/batches', body)).toEqual({
    '/defaults/scope': expect.stringContaining('".."'),
    '/jobs/1/depends_on/1': expect.stringContaining('"ghost"'),
  });
});

test('added jobs may depend on earlier ones, but not on a later stage, nor reuse a key', async () => {
  const { path, post, list, ...api } = await open([job('a'), job('late', { stage: 1 })]);

  expect(await api.issues(`${path}/jobs`, { jobs: [job('a'), job('b', { depends_on: ['late'] })] })).toEqual({
    '/jobs/0/key': expect.stringContaining('"a"'),
    '/jobs/1/depends_on/0': expect.stringContaining('stage 1'),
  });
  expect((await post(`${path}/jobs`, { jobs: [job('b', { depends_on: ['a'] })] })).counts.queued).toBe(3);

  const [a, late, b] = await list();
  expect(b).toMatchObject({ waiting_on: 'dependency', blocked_by: [a.id] });
  expect(late.blocked_by).toContain(b.id);
});

test('concurrent additions with the same key are accepted once, and those with distinct keys all are', async () => {
  const { path, request, list } = await open([job('a')]);
  const add = async (key) => (await request('POST', `${path}/jobs`, { jobs: [job(key)] })).status;

  const statuses = await Promise.all(['b', 'b', 'b', 'c', 'd'].map(add));

  expect(statuses.toSorted((x, y) => x - y)).toEqual([201, 201, 201, 400, 400]);
  expect((await list()).map(({ key }) => key).toSorted()).toEqual(['a', 'b', 'c', 'd']);
});

test('adding reopens a batch that has succeeded, but not one that was cancelled', async () => {
  const { path, get, post, request, list } = await open([job('a')]);
  await post(`/v1/jobs/${(await list())[0].id}/skip`);
  expect((await get(path)).state).toBe('succeeded');

  expect((await post(`${path}/jobs`, { jobs: [job('b')] })).state).toBe('running');
  expect((await post(`${path}/cancel`)).state).toBe('cancelled');
  expect((await request('POST', `${path}/jobs`, { jobs: [job('c')] })).status).toBe(409);
});

test('the results have one line for each job, in order of submission', async () => {
  const keys = Array.from({ length: 600 }, (_, i) => `k${i}`);
  const { url, path } = await open(keys.map((key, i) => job(key, { stage: -i })));

  const response = await fetch(`${url}${path}/results`, { headers: { authorization: `Bearer ${TOKEN}` } });

  const lines = (await response.text()).trimEnd().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toMatchObject(keys.map((key) => ({ key, result: null })));
});
