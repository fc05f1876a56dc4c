import { expect, test } from 'vitest';
import { PROVIDER, prompts, startApi } from '../api/support.ts';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';

const has = (text) => expect.stringContaining(text);

test('a job overrides its batch, which overrides its agent, which overrides the defaults', async () => {
  const api = await startApi({
    config: {
      defaults: { model: 'base', max_turns: 1, max_attempts: 1, timeout_seconds: 1, backoff_seconds: 1 },
      agents: {
        own: { model: 'agents', max_turns: 2, max_attempts: 2, timeout_seconds: 2 },
        heir: { model: 'inherit' },
      },
    },
  });
  const batch = await api.post('/v1/batches', {
    defaults: { prompt: 'Shared', agent: 'own', max_turns: 3, max_attempts: 3, env: { A: 'batch', B: 'batch' } },
    jobs: [{ max_turns: 4, env: { B: 'job' } }, { model: 'inherit' }, { agent: 'heir' }, { model: 'jobs' }],
  });

  const { items } = await api.get(`/v1/jobs?batch_id=${batch.id}`);
  expect(items[0]).toMatchObject({
    prompt: 'Shared',
    max_turns: 4,
    max_attempts: 3,
    timeout_seconds: 2,
    backoff_seconds: 1,
    max_output_tokens: 32_768,
    provider: 'main',
    env: { A: 'batch', B: 'job' },
  });
  expect(items.map((job) => job.model)).toEqual(['agents', 'agents', 'base', 'jobs']);
});

test('a setting that the configuration cannot run is reported once, where it was written', async () => {
  const api = await startApi({
    config: {
      providers: { main: PROVIDER, other: { ...PROVIDER, api: 'openai-chat' } },
      defaults: { provider: 'main', model: 'unpriced' },
    },
  });
  const issues = (fields) => api.issues('/v1/jobs', { prompt: 'a', ...fields });
  expect(await issues({ agent: 'constructor' })).toEqual({ '/agent': has('general-purpose, explore, bash') });
  expect(await issues({ provider: 'nope' })).toEqual({ '/provider': has('main, other') });
  expect(await issues({ budget_usd: 1 })).toEqual({ '/budget_usd': has('unpriced') });
  expect(await issues({ fallback: [{ provider: 'other', model: 'm' }] })).toEqual({
    '/fallback/0/provider': has('same api'),
  });

  const jobs = [{ prompt: 'a', key: 'twin' }, { prompt: 'b', key: 'twin' }, {}];
  expect(await api.issues('/v1/batches', { defaults: { agent: 'nope' }, jobs })).toEqual({
    '/defaults/agent': has('no agent "nope"'),
    '/jobs/1/key': has('the key "twin"'),
    '/jobs/2/prompt': has('prompt'),
  });
  expect((await api.get('/v1/jobs')).items).toEqual([]);
  expect((await api.get('/v1/batches')).items).toEqual([]);
});

test('an invalid repo, base or branch is reported at its field, and a valid base is pinned', async () => {
  const api = await startApi();
  const repo = makeRepo();
  const cases = [
    ['/repo', { repo: tempDir() }],
    ['/repo', { repo: `${repo.path}/missing` }],
    ['/base', { repo: repo.path, base: 'missing' }],
    ['/branch', { repo: repo.path, branch: 'two..dots' }],
    ['/branch', { repo: repo.path, branch: 'main' }],
    ['/branch', { branch: 'no-repo' }],
  ];
  for (const [pointer, place] of cases) {
    expect(Object.keys(await api.issues('/v1/jobs', { prompt: 'a', ...place }))).toEqual([pointer]);
    expect(Object.keys(await api.issues('/v1/batches', { jobs: prompts(2), ...place }))).toEqual([pointer]);
  }

  const batch = await api.post('/v1/batches', { repo: repo.path, jobs: prompts(1) });
  const branch = `sluice/${batch.id}`;
  expect(batch.branch).toBe(branch);
  expect((await api.get('/v1/jobs')).items).toMatchObject([
    { branch, base_commit: repo.git('rev-parse', 'HEAD').trim() },
  ]);
});
