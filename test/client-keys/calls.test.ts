import Anthropic from '@anthropic-ai/sdk';
import { Redis } from 'ioredis';
import OpenAI from 'openai';
import { expect, onTestFinished, test } from 'vitest';
import { providerFor, simulate, startInProcess, startSluice, TOKEN } from '../support/daemon.ts';
import { latch } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { ASK, createKey, inFlight, keysOf, start } from './support.ts';

function connect({ redis }) {
  const connection = new Redis({ path: redis.socket });
  onTestFinished(() => connection.disconnect());
  return connection;
}

/** Returns the reader of a stream, once its first event has arrived. */
async function openStream(key, body = {}, signal) {
  const reader = (await key.ask({ stream: true, ...body }, signal)).body
    .pipeThrough(new TextDecoderStream())
    .getReader();
  expect((await reader.read()).value).toContain('message_start');
  return reader;
}

test('the official SDKs call each wire format with a key and its base URL', async () => {
  const simulator = await simulate({ script: () => ({ text: 'Hello' }) });
  const providers = Object.fromEntries(
    ['openai-chat', 'openai-responses'].map((api) => [api, providerFor(simulator, { api })]),
  );
  const sluice = await startInProcess(simulator, { workers: 0, config: { providers } });
  const open = async (Sdk, provider) => {
    const { key, base_url } = await createKey(sluice, { provider });
    return new Sdk({ baseURL: base_url, apiKey: key, authToken: null, maxRetries: 0 });
  };
  const [anthropic, chat, responses] = [
    await open(Anthropic, 'main'),
    await open(OpenAI, 'openai-chat'),
    await open(OpenAI, 'openai-responses'),
  ];
  const input = { model: 'test-model', input: 'Hi' };

  expect([
    (await anthropic.messages.create(ASK)).content[0].text,
    await anthropic.messages.stream(ASK).finalText(),
    (await chat.chat.completions.create(ASK)).choices[0].message.content,
    await chat.chat.completions.stream(ASK).finalContent(),
    (await responses.responses.create(input)).output_text,
    (await responses.responses.stream(input).finalResponse()).output[0].content[0].text,
  ]).toEqual(Array(6).fill('Hello'));
  expect((await anthropic.messages.countTokens(ASK)).input_tokens).toBeGreaterThan(0);
  await expect(chat.responses.create(input)).rejects.toThrow('Create a key for another provider');

  const billed = (await keysOf(sluice)).reduce((sum, { usage }) => sum + usage.output_tokens, 0);
  expect(billed).toBe(simulator.ledger().tokens.output_tokens);
});

test('a key opens only the model routes, and neither it nor its content is stored', async () => {
  const { sluice } = await start();
  const key = await createKey(sluice);
  expect((await key.ask()).status).toBe(200);

  const asKey = { authorization: `Bearer ${key.key}` };
  expect((await sluice.request('GET', '/v1/client-keys', undefined, asKey)).status).toBe(401);
  expect((await sluice.request('GET', '/gateway/v1/jobs', undefined, asKey)).status).toBe(404);
  for (const wrong of [TOKEN, `${key.key}x`, ''])
    expect((await sluice.request('POST', '/gateway/v1/messages', ASK, { 'x-api-key': wrong })).status).toBe(401);

  const redis = connect(sluice);
  const monitor = await redis.monitor();
  onTestFinished(() => monitor.disconnect());
  let commands = '';
  monitor.on('monitor', (_time, args) => (commands += args.join(' ')));
  const second = await createKey(sluice);
  await second.ask();
  await until('the call to be billed', () => commands.includes('XADD sluice:client-calls'));
  const seen = commands + sluice.server.stderr() + JSON.stringify(await keysOf(sluice));
  for (const text of [second.key, 'TASK:private', 'Hello']) expect(seen).not.toContain(text);
});

test('a client goes ahead of the most urgent job, and shows by name in limits, the report and the metrics', async () => {
  const first = latch();
  const { simulator, sluice } = await start(
    { script: async ({ number }) => (number === 1 && (await first.opened), { text: 'Hello' }) },
    { workers: 1, provider: { max_in_flight: 1 } },
  );
  const key = await createKey(sluice, { name: 'Ann’s "laptop"', budget_usd: 5 });
  const batch = await sluice.batch({ jobs: [1, 2, 3].map((i) => ({ prompt: `TASK:job${i}`, priority: 100_000 })) });
  const redis = connect(sluice);
  const isQueued = async (prefix) => (await redis.hget('sluice:pools', 'main'))?.includes(`"job":"${prefix}_`);
  await until('a job to wait', () => isQueued('job'));
  const answer = key.ask();
  await until('the client to wait', () => isQueued('key'));
  first.open();

  expect((await answer).status).toBe(200);
  await sluice.succeeded(batch);
  expect(simulator.calls[1].task).toBe('private');
  expect(simulator.ledger().peakInFlight).toBe(1);

  const { tokens } = simulator.calls[1];
  const limits = await sluice.ok('GET', '/v1/limits');
  expect(limits.client_keys).toMatchObject([{ id: key.id, name: key.name, budget_usd: 5, usage: tokens }]);
  expect(limits.today.usage).toMatchObject(simulator.ledger().tokens);
  await sluice.ok('DELETE', `/v1/client-keys/${key.id}`);
  await (await createKey(sluice, { name: 'afterwards' })).ask();
  const report = await sluice.ok('GET', `/v1/batches/${batch.id}/report`);
  expect(report.clients).toMatchObject([{ name: key.name, calls: 1, usage: tokens }]);
  const metrics = await sluice.ok('GET', '/metrics');
  expect(metrics).toContain('sluice_client_calls_total{client="Ann’s \\"laptop\\""} 1\n');
  expect(metrics).toContain('sluice_workers 1\n');
});

test('names beyond the first hundred share one label', async () => {
  const { sluice } = await start();
  await connect(sluice).sadd('sluice:counters:clients', ...Array.from({ length: 99 }, (_, i) => `name ${i}`));
  for (const name of ['hundredth', 'next', 'last', 'hundredth']) await (await createKey(sluice, { name })).ask();
  await until('the calls to be billed', async () => (await inFlight(sluice)) === 0);

  expect((await sluice.ok('GET', '/metrics')).match(/^sluice_client_calls_total.*/gm)).toEqual([
    'sluice_client_calls_total{client="hundredth"} 2',
    'sluice_client_calls_total{client="other"} 2',
  ]);
});

test('events arrive before the reply ends, and a disconnect frees the slot and the budget', async () => {
  const faults = ['hang'];
  const { simulator, sluice } = await start({ fault: () => faults.shift() }, { provider: { max_in_flight: 1 } });
  // One call with this cap holds the whole budget.
  const key = await createKey(sluice, { budget_usd: 1 });
  const interrupt = new AbortController();
  await openStream(key, { max_tokens: 128_000 }, interrupt.signal);
  expect(await inFlight(sluice)).toBe(1);
  interrupt.abort();

  expect((await key.ask()).status).toBe(200);
  await until('the provider to see the disconnect', () => simulator.calls[0].outcome);
  const [{ unconfirmed }] = await keysOf(sluice);
  expect(unconfirmed.calls).toBe(1);
  expect(unconfirmed.cost_usd).toBeLessThan(0.5);
});

test('deleting a key ends its open and waiting calls, and refuses new ones', async () => {
  const { simulator, sluice } = await start({ fault: () => 'hang' }, { provider: { max_in_flight: 1 } });
  const key = await createKey(sluice);
  const stream = await openStream(key);
  const waiting = key.ask();
  await sluice.ok('DELETE', `/v1/client-keys/${key.id}`);

  expect((await stream.read()).value).toContain('authentication_error');
  expect([(await waiting).status, (await key.ask()).status]).toEqual([401, 401]);
  await until('the reservation to be freed', async () => (await inFlight(sluice)) === 0);
  expect(simulator.calls).toHaveLength(1);
  expect(await connect(sluice).keys('sluice:client-key*')).toEqual([]);
  expect((await sluice.request('POST', `/v1/client-keys/${key.id}/renew`)).status).toBe(404);
});

test('a key that expires ends its open call, and works again once it is renewed', async () => {
  const faults = ['hang'];
  const { sluice } = await start({ fault: () => faults.shift() });
  const key = await createKey(sluice, { ttl_seconds: 600 });
  const stream = await openStream(key);
  await connect(sluice).zincrby('sluice:client-keys', -600_000, key.id);

  expect((await stream.read()).value).toContain('authentication_error');
  expect([(await key.ask()).status, await keysOf(sluice)]).toEqual([401, []]);
  await sluice.ok('POST', `/v1/client-keys/${key.id}/renew`);
  expect((await key.ask()).status).toBe(200);
});

test('a spent budget and a parked provider give an error that the SDK does not retry, with the time to wait', async () => {
  const faults = [];
  const { simulator, sluice } = await start({ fault: () => faults.shift(), outputTokens: 1500 }, { workers: 1 });
  const sdkOf = ({ key, base_url }) => new Anthropic({ baseURL: base_url, apiKey: key, authToken: null });
  const refusal = async (key, pattern) => {
    const error = await sdkOf(key)
      .messages.create(ASK)
      .catch((caught) => caught);
    expect(error).toBeInstanceOf(Anthropic.RateLimitError);
    expect(error.error.error.message).toMatch(pattern);
    expect(Number(error.headers.get('retry-after'))).toBeGreaterThan(0);
  };
  const [small, free] = [await createKey(sluice, { budget_usd: 0.03 }), await createKey(sluice)];

  // A pause stops only jobs.
  await sluice.ok('PATCH', '/v1/limits', { paused: true });
  expect((await small.ask()).status).toBe(200);
  await refusal(small, /^The key's budget is \$0.03, with \$0.02\d+ spent.*does not renew/);
  expect((await small.ask({ model: 'unpriced' })).status).toBe(400);

  await sluice.ok('PATCH', '/v1/limits', { daily_budget_usd: 0.03 });
  await refusal(free, /^The day's budget .* Try again in \d+ s, at /);
  expect(simulator.calls).toHaveLength(1);

  await sluice.ok('PATCH', '/v1/limits', { daily_budget_usd: null });
  faults.push('quota');
  await refusal(free, /^Provider "main".* Try again in \d+ s, at /);

  faults.push('quota');
  await sluice.ok('PATCH', '/v1/limits', { paused: false });
  await sluice.batch({ jobs: [{ prompt: 'TASK:job' }] });
  await until('a job to park the provider', async () => (await sluice.ok('GET', '/v1/limits')).providers.main.parked);
  await refusal(free, /^Provider "main".* Try again in \d+ s, at /);
  expect(simulator.calls).toHaveLength(3);
});

test('an error that a client’s own request can cause does not park the provider', async () => {
  let fault;
  const { sluice } = await start({ fault: () => fault });
  const key = await createKey(sluice);
  for (const [status, message, expected] of [
    [403, 'This model is not for you', 403],
    [401, 'This beta needs another kind of login', 503],
    [402, 'This request requires more credits, or fewer max_tokens', 429],
    [400, 'insufficient credits: Extra inputs are not permitted', 429],
    [502, 'The server of this model is down', 503],
  ]) {
    fault = { status, body: { error: { message } }, headers: { 'retry-after': '30' } };
    const response = await key.ask();
    expect([response.status, await response.text()]).toEqual([expected, expect.stringContaining(message)]);
    fault = undefined;
    expect((await key.ask()).status).toBe(200);
  }
});

test.each(['', 'withheld'])('an API whose provider key is "%s" creates no client key', async (TEST_KEY) => {
  const { sluice } = await start({}, { env: { TEST_KEY } });
  const issueOf = async (body) => (await sluice.request('POST', '/v1/client-keys', body)).body.errors[0].detail;
  expect(await issueOf({ name: 'a' })).toContain('Set TEST_KEY for `sluice serve`');
  expect(await issueOf({ name: 'a', provider: 'nope' })).toContain('Known providers: main');
});

test('the calls of a killed API process are closed once its lease expires, and its keys still work', async () => {
  const faults = ['hang'];
  const simulator = await simulate({ script: () => ({ text: 'Hello' }), fault: () => faults.shift() });
  const killed = await startSluice(simulator, { workers: 0 });
  const sluice = await startInProcess(simulator, { workers: 0, redis: killed.redis });
  const { key, ...rest } = await createKey(killed);
  await openStream(rest);
  await killed.server.stop('SIGKILL');
  expect(await inFlight(sluice)).toBe(1);

  const redis = connect(sluice);
  const [lease] = await redis.zrange('sluice:workers', 0, -1);
  await redis.zincrby('sluice:workers', -8000, lease);
  await until('the reservation to be freed', async () => (await inFlight(sluice)) === 0);
  expect((await sluice.request('POST', '/gateway/v1/messages', ASK, { 'x-api-key': key })).status).toBe(200);
});

test('an API that stops settles its open calls as interrupted, and gives up its lease', async () => {
  const { sluice } = await start({ fault: () => 'hang' });
  await openStream(await createKey(sluice));
  await sluice.server.stop();

  const redis = connect(sluice);
  expect(await redis.hget('sluice:counters', 'model_calls\tmain\ttest-model\tcancelled')).toBe('1');
  expect(await redis.keys('sluice:worker*:calls')).toEqual([]);
  expect(await redis.zcard('sluice:workers')).toBe(0);
});
