import { expect, test } from 'vitest';
import { startApi } from '../api/support.ts';
import { makeRepo } from '../support/repo.ts';

const has = (text) => expect.stringContaining(text);

test('bad setup_inputs are refused where they were written', async () => {
  const api = await startApi();
  const issues = (setup_inputs) => api.issues('/v1/jobs', { prompt: 'a', setup: 'true', setup_inputs });
  for (const [input, message] of [
    ['../lock', 'without ".."'],
    ['/etc/lock', 'relative to the repository'],
    ['!lock', 'list what is included'],
    ['', 'empty'],
  ]) {
    expect(await issues(['lock', input])).toEqual({ '/setup_inputs/1': has(message) });
  }
  expect(await issues('lock')).toEqual({ '/setup_inputs': has('Give a list') });
  expect(await issues(Array(101).fill('lock'))).toEqual({ '/setup_inputs': has('at most 100') });
  expect(await api.issues('/v1/batches', { defaults: { setup_inputs: ['lock'] }, jobs: [{ prompt: 'a' }] })).toEqual({
    '/defaults/setup_inputs': has('needs a `setup`'),
  });
  const retry = { all: true, overrides: { setup_inputs: ['../lock'] } };
  const { body } = await api.request('PUT', '/v1/schedules/nightly', { cron: '0 3 * * *', retry });
  expect(body.errors).toMatchObject([{ pointer: '/retry/overrides/setup_inputs/0' }]);
});

test('setup_inputs takes placeholders literally, and a job can turn it off', async () => {
  const [api, repo] = [await startApi(), makeRepo({ 'apps/[a]/lock': '' })];
  const batch = await api.post('/v1/batches', {
    repo: repo.path,
    defaults: { prompt: 'a', setup: 'true', setup_inputs: ['lock', '{{path}}/lock'] },
    jobs: [{ setup_inputs: [] }],
    for_each: { directories: 'apps/*' },
  });
  const { items } = await api.get(`/v1/jobs?batch_id=${batch.id}`);
  expect(items.map((job) => job.setup_inputs)).toEqual([[], ['lock', 'apps/\\[a\\]/lock']]);
});
