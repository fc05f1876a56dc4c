import { expect, onTestFinished, test } from 'vitest';
import { ForgeClient } from '../../src/publishing/forges/client.ts';
import { findForge } from '../../src/publishing/forges/forges.ts';
import { PullRequests } from '../../src/publishing/pull-requests.ts';
import { LeaseLost } from '../../src/store/publications.ts';
import { startStore } from '../support/redis.ts';
import { until } from '../support/until.ts';
import { FORGE_TOKEN, mockForge, PROJECT } from './mock-forge.ts';

const PULL = { branch: 'a', base: 'main', title: 'A', description: '', isDraft: false };

function connect({ table }, options = {}) {
  const forge = findForge({ forges: { hub: table } }, { FORGE_TOKEN }, 'hub');
  const client = new ForgeClient(forge, {
    env: {},
    onWait: async () => {},
    signal: new AbortController().signal,
    ...options,
  });
  onTestFinished(() => client.close());
  return client.pulls(PROJECT);
}

test.each(['github', 'gitlab', 'gitea'])(
  'a pull request on %s is opened once, found, updated and closed',
  async (kind) => {
    const forge = await mockForge(kind);
    const project = { forge: { name: 'hub' }, path: PROJECT };
    const pullRequests = new PullRequests(connect(forge), project, {
      id: 'batch_1',
      created_at: '2027-01-01T00:00:00Z',
    });
    const partOn = (branch) => ({ branch, pushed: {}, pull: undefined });
    const [first, second] = [partOn('a'), partOn('b')];
    // The first one is created, but the answer is lost.
    forge.intercept = (_, answer) =>
      forge.requests.length === 1 ? answer() && [429, {}, { 'retry-after': '0' }] : undefined;
    await pullRequests.openOrUpdate(first, { ...PULL, isDraft: true });
    await pullRequests.openOrUpdate(second, { ...PULL, branch: 'b' });
    await pullRequests.openOrUpdate(first, { ...PULL, description: 'Of batch_1' });
    await pullRequests.close(second);
    expect(forge.pulls).toMatchObject([
      { branch: 'a', base: 'main', state: 'open', draft: true, description: 'Of batch_1' },
      { branch: 'b', state: 'closed', draft: false },
    ]);

    // Neither was recorded. The second does not name the batch, so it may be an earlier batch's.
    forge.pulls[0].state = 'merged';
    const lost = [partOn('a'), partOn('b')];
    for (const part of lost) await pullRequests.refresh(part);
    expect(lost).toMatchObject([
      { pull: { url: 'https://forge.example/pull/1', state: 'merged' } },
      { pull: undefined },
    ]);
  },
);

test('a write waits for the pause that another process has started, and a read does not', async () => {
  const [{ store }, forge] = await Promise.all([startStore(), mockForge('github', { write_interval_seconds: 3600 })]);
  await connect(forge, { publications: store.publications }).create(PULL);

  const waits = [];
  const tryStartPause = (...args) => store.publications.tryStartPause(...args).then((ms) => (waits.push(ms), ms));
  const stop = new AbortController();
  const other = connect(forge, { publications: { tryStartPause }, signal: stop.signal });
  const write = other.close(1);
  await until('the write to wait', () => waits[0] > 0);
  expect(await other.read(1)).toMatchObject({ state: 'open' });
  stop.abort();
  await expect(write).rejects.toThrow(/abort/);
  expect(forge.writes()).toHaveLength(1);
});

test('a spent quota is waited for until its reset, and a plain 403 or a redirect is an error', async () => {
  const forge = await mockForge('github');
  const pulls = connect(forge, { onWait: (detail) => Promise.reject(new Error(detail)) });
  const reset = new Date(Math.round(Date.now() / 1000 + 1800) * 1000);

  forge.intercept = () => [403, {}, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${+reset / 1000}` }];
  await expect(pulls.read(1)).rejects.toThrow(`until ${reset.toISOString().slice(0, 19)}`);
  forge.intercept = () => [403, { message: 'Resource not accessible' }, { 'x-ratelimit-remaining': '4999' }];
  await expect(pulls.read(1)).rejects.toThrow(/403: .*Resource not accessible.* may write pull requests/);
  forge.intercept = () => [301, {}, { location: '/elsewhere' }];
  await expect(pulls.read(1)).rejects.toThrow(/may have moved/);
  forge.intercept = () => [200, '<html>'];
  await expect(pulls.read(1)).rejects.toThrow(/unexpected answer.* api_url/);
  expect(forge.requests).toHaveLength(4);
});

test('one process at a time holds a publication, until a newer request comes or the batch expires', async () => {
  const { store, redis } = await startStore();
  const { publications } = store;
  await redis.client.hset('sluice:batch:batch_1', 'state', 'succeeded');
  await publications.request('batch_1', { squash: true });
  const first = await publications.claim();
  expect(await publications.claim()).toBeUndefined();

  await publications.request('batch_1', {});
  await expect(first.save()).rejects.toThrow(LeaseLost);
  const second = await publications.claim();
  expect(second).toMatchObject({ request: {}, isRunning: true });

  await redis.client.del('sluice:batch:batch_1');
  await expect(second.renew()).rejects.toThrow(LeaseLost);
  await redis.client.zadd('sluice:publications', 0, 'batch_1');
  expect(await publications.claim()).toBeUndefined();
  expect(await redis.client.exists('sluice:publications', 'sluice:batch:batch_1')).toBe(0);
});
