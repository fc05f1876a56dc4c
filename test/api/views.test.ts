import { expect, test } from 'vitest';
import { segmentsOf } from '../../src/jobs/timeline.ts';
import { historyOf } from '../../src/providers/dialects/dialects.ts';
import { startApiWithFakeWorker } from './fake-worker.ts';
import { prompts, startApi } from './support.ts';

async function readAll(api, path) {
  const items = [];
  for (let after = ''; ; ) {
    const page = await api.get(path + after);
    items.push(...page.items);
    if (!page.next_cursor) return items;
    after = `&cursor=${page.next_cursor}`;
  }
}

test('the overview counts jobs, and lists can start from the newest', async () => {
  const api = await startApiWithFakeWorker();
  const { jobs } = await api.batch({ jobs: [...prompts(3), { prompt: 'Last', stage: 1 }] });
  await api.kill(jobs[0]);
  await api.claim(jobs[1]);
  expect(await api.get('/v1/overview')).toMatchObject({
    workers: 1,
    counts: { dead: 1, running: 1, queued: 2, succeeded: 0 },
    waiting: { slot: 1, stage: 1, quota: 0 },
    dead_letters: 1,
    notice: null,
  });

  const ids = (items) => items.map(({ id }) => id);
  expect(ids(await readAll(api, '/v1/jobs?order=newest&limit=3'))).toEqual(ids(jobs).reverse());
  const { id } = await api.batch({ jobs: prompts(1) });
  expect(ids(await readAll(api, '/v1/batches?order=newest&limit=1'))).toEqual([id, jobs[0].batch_id]);
});

test('history records each increase once, and keeps no more than its range', async () => {
  const api = await startApi();
  const { client } = api.redis;
  const count = (counter, amount) => client.hincrby('sluice:counters', counter.replaceAll(' ', '\t'), amount);
  const total = async (range, figure) =>
    (await api.get(`/v1/history?range=${range}`)).points.reduce((sum, point) => sum + point[figure], 0);

  await count('tokens main a input', 999);
  await api.store.history.sample();
  await client.zadd('sluice:history:5m', 2000, JSON.stringify({ at: 2000, input_tokens: 5 }));
  for (const model of ['a', 'b']) {
    await count(`tokens main ${model} input`, 10);
    await count(`nano_usd main ${model}`, 250_000_000);
    for (const outcome of ['ok', 'rate', 'quota', 'invalid']) await count(`model_calls main ${model} ${outcome}`, 1);
    await Promise.all([api.store.history.sample(), api.store.history.sample()]);
  }

  for (const range of ['5m', '1h', '24h', '7d']) {
    const figures = ['input_tokens', 'output_tokens', 'cost_usd', 'served_calls', 'throttled_calls'];
    expect(await Promise.all(figures.map((figure) => total(range, figure)))).toEqual([20, 0, 0.5, 2, 4]);
  }
  expect(await client.zcount('sluice:history:5m', 0, 2000)).toBe(0);
  expect(await api.issues('/v1/history?range=1y')).toHaveProperty('/range');
});

test('segments merge repeats, end at the wake-up time, and leave a gap after a job has ended', () => {
  const history = [
    { name: 'stage', at: 100 },
    { name: 'slot', at: 100 },
    { name: 'slot', at: 105 },
    { name: 'running', at: 110 },
    { name: 'succeeded', at: 120 },
    { name: 'backoff', at: 130, wakeAt: 140 },
  ];
  const at = (now) => segmentsOf(history, 100, now).map(Object.values);
  const before = [
    ['slot', 0, 10],
    ['running', 10, 20],
  ];
  expect(at(135)).toEqual([...before, ['backoff', 30, null]]);
  expect(at(150)).toEqual([...before, ['backoff', 30, 40], ['slot', 40, null]]);
});

test('a timeline follows each job through its waits, and a long state history loses only its early detail', async () => {
  const api = await startApiWithFakeWorker();
  const { id, jobs } = await api.batch({
    jobs: [{ prompt: 'a', key: 'a' }, { prompt: 'b', depends_on: ['a'] }, { prompt: 'c' }],
  });
  const read = () => readAll(api, `/v1/batches/${id}/timeline?limit=2`);
  const last = ({ key, state, segments }) => [key, state, segments.at(-1).doing, segments.at(-1).to_ms];

  const claim = await api.claim(jobs[0]);
  await api.store.calls.recordWait(claim, 'rate_limit');
  await api.end(jobs[2], { kind: 'wait', wait: { on: 'quota', forMs: 3_600_000 } });
  const rows = await read();
  expect(rows.map(last)).toEqual([
    ['a', 'running', 'rate_limit', null],
    [null, 'queued', 'dependency', null],
    [null, 'queued', 'quota', null],
  ]);
  expect(rows[2].wake_at).toBe((await api.read(jobs[2])).wake_at);

  for (let turn = 0; turn < 400; turn++) await api.store.calls.recordWait(claim, turn % 2 ? 'budget' : 'rate_limit');
  await api.store.attempts.finish(claim, { kind: 'done', result: { text: 'Done.', commit: null, files: [] } });
  const [{ segments }, freed] = await read();
  expect(segments[0]).toMatchObject({ doing: 'unknown', from_ms: rows[0].segments[0].from_ms });
  expect(segments.slice(1).map(({ from_ms }) => from_ms)).toEqual(segments.slice(0, -1).map(({ to_ms }) => to_ms));
  expect(segments.at(-1).to_ms).not.toBeNull();
  expect(await api.redis.client.hstrlen(`sluice:job:${jobs[0].id}`, 'trail')).toBeLessThan(4200);
  expect(last(freed)).toEqual([null, 'queued', 'slot', null]);
});

test('a conversation reads the same in each wire format, across pages and restarts from scratch', async () => {
  const api = await startApi();
  const { id } = await api.post('/v1/jobs', { prompt: 'a' });
  const calls = {
    anthropic: { role: 'assistant', content: [{ type: 'tool_use', id: 'c', name: 'glob', input: { pattern: '*' } }] },
    'openai-chat': {
      role: 'assistant',
      tool_calls: [{ id: 'c', function: { name: 'glob', arguments: '{"pattern":"*"}' } }],
    },
    'openai-responses': { type: 'function_call', call_id: 'c', name: 'glob', arguments: '{"pattern":"*"}' },
  };
  const entries = Object.entries(calls).flatMap(([format, call]) => [
    { type: 'start', api: format, system: 'Be brief', messages: historyOf(format).userMessage('Look') },
    { type: 'reply', model: 'm', messages: [call] },
    {
      type: 'input',
      messages: historyOf(format).toolResults([{ id: 'c', content: 'x'.repeat(100_007), isError: false }]),
    },
  ]);
  await api.redis.client.rpush(`sluice:job:${id}:transcript`, ...entries.map((entry) => JSON.stringify(entry)));

  const expected = [
    [
      { kind: 'text', name: 'system', text: 'Be brief' },
      { kind: 'text', name: 'user', text: 'Look' },
    ],
    [{ kind: 'tool_call', name: 'glob', text: '{"pattern":"*"}' }],
    [{ kind: 'tool_result', text: expect.stringContaining('7 characters left out') }],
  ];
  const items = await readAll(api, `/v1/jobs/${id}/conversation?limit=2`);
  expect(items.map(({ passages }) => passages)).toEqual([...expected, ...expected, ...expected]);
  expect(await api.issues(`/v1/jobs/${id}/conversation?cursor=x`)).toHaveProperty('/cursor');
});

test('a paused batch’s jobs wait on the pause in its timeline, and on a slot once it is resumed', async () => {
  const api = await startApiWithFakeWorker();
  const { id } = await api.batch({ jobs: prompts(1) });
  for (const paused of [true, false]) {
    await api.request('PATCH', `/v1/batches/${id}`, { paused });
    const [row] = await readAll(api, `/v1/batches/${id}/timeline?limit=2`);
    expect(row.segments.at(-1).doing).toBe(paused ? 'paused' : 'slot');
  }
});

test('the time that a job has run is that of its running segments', async () => {
  const api = await startApiWithFakeWorker();
  const { id, jobs } = await api.batch({ jobs: prompts(2) });
  await api.claim(jobs[0]);
  const running = await api.read(jobs[0]);
  expect(running).toMatchObject({ ran_ms: 0, running_since: running.started_at });

  await api.end(jobs[1], { kind: 'wait', wait: { on: 'quota', forMs: 3_600_000 } });
  const [, { segments }] = await readAll(api, `/v1/batches/${id}/timeline?limit=2`);
  const { from_ms = 0, to_ms = 0 } = segments.find(({ doing }) => doing === 'running') ?? {};
  expect(await api.read(jobs[1])).toMatchObject({ ran_ms: to_ms - from_ms, running_since: null });
});
