import { expect, test, vi } from 'vitest';
import { steps } from '../../src/simulator/script.ts';
import { simulate, startSluice } from '../support/daemon.ts';
import { startRedis } from '../support/redis.ts';
import { until } from '../support/until.ts';
import { prompts, startApi, startRedisProxy } from './support.ts';

/** The command that commits a submission. */
const ACCEPT = /"deadline"/;
/** The command that creates a chunk of an accepted batch's jobs. The id tells it apart from the expiry task's command. */
const CREATE_JOBS = /"id":"batch_\w+","limit":250/;

const recovered = (api) =>
  until('the API to be ready', async () => (await api.request('GET', '/readyz')).status === 200);

/** Starts an API behind a Redis proxy. The scripts are already loaded, so a single command commits a submission. */
async function startApiBehindProxy() {
  const redis = await startRedis();
  const proxy = await startRedisProxy(redis);
  const api = await startApi({ redis: proxy, waitsForRedis: false });
  await (await startApi({ redis })).post('/v1/jobs', { prompt: 'First' });
  const jobCount = () => redis.client.zcard('sluice:index:all:all');
  return { redis, proxy, api, jobCount };
}

test.each([
  ['killed', (redis) => redis.process.stop('SIGKILL'), (redis) => redis.start()],
  ['frozen', (redis) => redis.process.signal('SIGSTOP'), (redis) => redis.process.signal('SIGCONT')],
  ['full', ({ client }) => client.config('SET', 'maxmemory', 1), ({ client }) => client.config('SET', 'maxmemory', 0)],
])('with Redis %s a submission gets 503, and is not stored later', async (_how, fail, recover) => {
  const api = await startApi({ waitsForRedis: false });
  const kept = await api.post('/v1/jobs', { prompt: 'Kept' });
  await fail(api.redis);

  const responses = await Promise.all([
    api.request('POST', '/v1/jobs', { prompt: 'a' }),
    api.request('POST', '/v1/jobs', { prompt: 'b' }, { 'idempotency-key': 'b' }),
    api.request('POST', '/v1/batches', { jobs: prompts(2) }),
  ]);
  expect(responses.map(({ status, headers }) => `${status} ${headers.get('retry-after')}`)).toEqual(
    Array(3).fill('503 1'),
  );
  expect(await api.get('/healthz')).toEqual({ status: 'ok' });

  await recover(api.redis);
  await recovered(api);
  expect((await api.get('/v1/jobs')).items).toEqual([kept]);
  expect((await api.get('/v1/batches')).items).toEqual([]);
});

test('a commit that reaches Redis after its 503 is rejected, and an unresponsive connection is replaced', async () => {
  const { redis, proxy, api, jobCount } = await startApiBehindProxy();
  const held = proxy.hold(ACCEPT);
  const response = api.request('POST', '/v1/jobs', { prompt: 'Late' }, { 'idempotency-key': 'k' });
  await held;
  expect(await Promise.all([response, api.request('GET', '/readyz')])).toMatchObject([
    { status: 503 },
    { status: 503 },
  ]);

  (await held).deliver();

  await recovered(api);
  expect(await jobCount()).toBe(1);
  expect(await redis.client.keys('sluice:idempotency:*')).toEqual([]);
});

test('a commit whose reply is lost is cancelled or, if it has a key, found by the retry', async () => {
  const { redis, proxy, api } = await startApiBehindProxy();
  const add = vi.spyOn(api.store.queue, 'add');
  async function loseReply(...request) {
    const before = await redis.client.get('sluice:seq');
    const [held, response] = [proxy.hold(ACCEPT), api.request('POST', ...request)];
    (await held).deliver();
    await until('the commit', async () => (await redis.client.get('sluice:seq')) !== before);
    (await held).cut();
    expect((await response).status).toBe(503);
    await recovered(api);
  }
  const listed = async (state) => (await api.get(`/v1/jobs?state=${state}&limit=1000`)).items;

  await loseReply('/v1/jobs', { prompt: 'Lost' });
  await loseReply('/v1/batches', { jobs: prompts(300) });
  await until('the jobs to be cancelled', async () => (await listed('cancelled')).length === 301);
  expect(add.mock.calls.flatMap(([entries]) => Object.values(entries))).toEqual([]);

  const keyed = ['/v1/jobs', { prompt: 'Keyed' }, { 'idempotency-key': 'k' }];
  await loseReply(...keyed);
  expect((await api.request('POST', ...keyed)).status).toBe(201);
  expect((await listed('queued')).map(({ prompt }) => prompt)).toEqual(['First', 'Keyed']);
});

test('a batch is stored completely or not at all when the API dies half-way', async () => {
  const redis = await startRedis();
  const proxy = await startRedisProxy(redis);
  const sluice = await startSluice(await simulate({ script: steps() }), { workers: 0, redis: proxy });
  async function dieAt(command, name) {
    const held = proxy.hold(command);
    const response = sluice.batch({ name, jobs: prompts(1200) }).catch(() => {});
    await held;
    await sluice.server.stop('SIGKILL');
    await response;
    await sluice.start();
  }

  await dieAt(ACCEPT, 'before its commit');
  await dieAt(CREATE_JOBS, 'after its commit');

  const { items } = await sluice.ok('GET', '/v1/batches');
  expect(items).toMatchObject([{ name: 'after its commit', counts: { queued: 1200 } }]);
  await until('every job', async () => (await redis.client.zcard(`sluice:index:${items[0].id}:all`)) === 1200);
  expect(await redis.client.zcard('sluice:index:all:all')).toBe(1200);
  const [abandoned] = await redis.client.keys('sluice:intake:*');
  expect(await redis.client.pttl(abandoned)).toBeGreaterThan(0);
});
