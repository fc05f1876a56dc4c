import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { expect, onTestFinished, test } from 'vitest';
import { Gateway } from '../../src/gate/gateway/gateway.ts';
import { simulate } from '../support/daemon.ts';
import { latch } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { answering, startGate } from './open-gate.ts';

const ASK = { model: 'test-model', max_tokens: 4000, messages: [{ role: 'user', content: 'TASK:a' }] };

/** A gateway with one attempt's session, in front of a simulator that injects each of `faults` once. */
async function open({
  api = 'anthropic',
  faults = [],
  job: fields,
  script = answering,
  others = {},
  canResume = true,
  provider = {},
  settings,
} = {}) {
  const seen = [];
  const simulator = await simulate({ script: (call) => (seen.push(call), script(call)), fault: () => faults.shift() });
  const world = await startGate({ main: simulator, ...others }, { provider: { api, ...provider } });
  const job = await world.job('a', fields);
  const gateway = new Gateway(world.gate, (text) => text.replaceAll(simulator.key, '[redacted]'));
  onTestFinished(() => gateway.close());
  const access = await gateway.open(job.caller, {
    defaultCap: 2000,
    canResume,
    settings,
    before: async () => {},
    after: async () => {},
  });
  const post = (path, body, headers = {}) =>
    fetch(`${access.url}${path}`, {
      method: 'POST',
      headers: { 'x-api-key': access.token, ...headers },
      body: JSON.stringify(body),
    });
  return {
    simulator,
    seen,
    job,
    access,
    post,
    anthropic: new Anthropic({ baseURL: access.url, apiKey: access.token, authToken: null, maxRetries: 0 }),
    openai: new OpenAI({ baseURL: `${access.url}/v1`, apiKey: access.token, maxRetries: 0 }),
  };
}

const CLIENTS = {
  anthropic: async ({ anthropic }) => [
    (await anthropic.messages.create(ASK)).content[0].text,
    await anthropic.messages.stream(ASK).finalText(),
  ],
  'openai-chat': async ({ openai }) => {
    let streamed = '';
    // This would throw on a chunk of usage, which it has not asked for.
    for await (const chunk of await openai.chat.completions.create({ ...ASK, stream: true }))
      streamed += chunk.choices[0].delta.content ?? '';
    return [(await openai.chat.completions.create(ASK)).choices[0].message.content, streamed];
  },
  'openai-responses': async ({ openai }) => {
    const ask = { model: 'test-model', input: 'TASK:a' };
    const streamed = await openai.responses.stream(ask).finalResponse();
    return [(await openai.responses.create(ask)).output_text, streamed.output[0].content[0].text];
  },
};

test.each(Object.keys(CLIENTS))(
  'the official SDK gets its replies over %s, unaware of retries, and is billed exactly',
  async (api) => {
    const throttle = { status: 429, body: { error: { type: 'rate_limit_error', message: 'Slow down' } } };
    const world = await open({ api, faults: [throttle, 'overloaded'] });

    expect(await CLIENTS[api](world)).toEqual(['done', 'done']);

    expect(world.simulator.ledger()).toMatchObject({ served: 2, faulted: 2 });
    expect(await world.job.read()).toMatchObject({ usage: world.simulator.ledger().tokens, unconfirmed: { calls: 0 } });
  },
);

test('the body and beta headers go upstream unchanged, with the real key in place of the token', async () => {
  const { post, seen, simulator } = await open();
  const body = { ...ASK, metadata: { user_id: 'someone' } };

  expect((await post('/v1/messages?beta=true', body, { 'anthropic-beta': 'one,two', cookie: 'no' })).status).toBe(200);

  expect(seen[0].body).toEqual(body);
  expect(seen[0].headers).toMatchObject({ 'anthropic-beta': 'one,two', 'x-api-key': simulator.key });
  expect(seen[0].headers.cookie).toBeUndefined();
  expect(await (await post('/v1/messages/count_tokens', ASK)).json()).toEqual({ input_tokens: expect.any(Number) });
});

test('events arrive while the model is still writing', async () => {
  const writing = latch();
  const { post } = await open({ script: writing.holding({ text: 'done' }) });

  const reader = (await post('/v1/messages', { ...ASK, stream: true })).body.getReader();

  expect(Buffer.from((await reader.read()).value).toString()).toContain('message_start');
  writing.open();
  await reader.cancel();
});

test('a 400 is forwarded unchanged, with the key redacted', async () => {
  const faults = [];
  const { post, simulator, access } = await open({ faults });
  faults.push({ status: 400, body: `{"error": {"message": "prompt is too long for ${simulator.key}"}}` });

  const response = await post('/v1/messages', ASK);

  expect([response.status, await response.text()]).toEqual([
    400,
    '{"error": {"message": "prompt is too long for [redacted]"}}',
  ]);
  expect(access.ended.aborted).toBe(false);
});

test('a stream that breaks ends in an error event, and too many fail the attempt', async () => {
  const { anthropic, access } = await open({
    faults: Array(5).fill('cut'),
    script: () => ({ text: 'word '.repeat(200) }),
  });

  for (let i = 0; i < 5; i++) {
    expect(access.ended.aborted).toBe(false);
    await expect(anthropic.messages.stream(ASK).finalText()).rejects.toBeInstanceOf(Anthropic.APIError);
  }

  expect(access.ended.reason.outcome).toMatchObject({ kind: 'failed', reason: 'provider_error' });
});

test('a spent quota ends the attempt as a wait, and tells the program not to retry', async () => {
  const { post, access } = await open({ faults: ['quota'] });

  const response = await post('/v1/messages', ASK);

  expect([response.status, response.headers.get('x-should-retry')]).toEqual([429, 'false']);
  expect(access.ended.reason.outcome).toMatchObject({ kind: 'wait', wait: { on: 'quota' } });
});

test.each([
  [true, 429],
  [false, 200],
])('a long wait ends a program only if that loses no paid call: resumable %s', async (canResume, status) => {
  const throttle = { status: 429, headers: { 'retry-after': '12' }, body: { error: { type: 'rate_limit_error' } } };
  const { post } = await open({ faults: [undefined, throttle], canResume });
  await (await post('/v1/messages', ASK)).text();

  expect((await post('/v1/messages', ASK)).status).toBe(status);
});

test('a budget shares the cap among the choices, in the field that the model takes', async () => {
  const { post, seen } = await open({ api: 'openai-chat', job: { budget_tokens: 50_000 } });

  await (await post('/v1/chat/completions', { model: 'gpt-5', n: 4, messages: ASK.messages })).text();

  expect(seen[0].body.max_completion_tokens).toBe(500);
  expect(seen[0].body).not.toHaveProperty('max_tokens');
});

test('a job with a fallback is moved to its model without the program knowing', async () => {
  const spare = await simulate({ script: answering });
  const fallback = [{ provider: 'spare', model: 'other-model' }];
  const { anthropic } = await open({ faults: ['quota'], others: { spare }, job: { fallback } });

  await anthropic.messages.create(ASK);

  expect(spare.calls).toMatchObject([{ model: 'other-model', outcome: 'served' }]);
});

test.each([
  ['anthropic', '/v1/messages', { ...ASK, max_tokens: 100_000 }],
  ['openai-responses', '/v1/responses', { model: 'test-model', input: 'TASK:a' }],
])('a budget lowers or sets the cap over %s, and then ends the attempt', async (api, path, body) => {
  const { post, simulator, access } = await open({
    api,
    job: { budget_tokens: 5000 },
    script: () => ({ text: 'word '.repeat(9000) }),
  });

  while ((await post(path, body)).status === 200);

  const { input_tokens, cache_write_tokens, output_tokens } = simulator.ledger().tokens;
  expect(output_tokens).toBeGreaterThanOrEqual(2000);
  expect(input_tokens + cache_write_tokens + output_tokens).toBeLessThanOrEqual(5000);
  expect(access.ended.reason.outcome).toMatchObject({ reason: 'budget_exceeded' });
});

test('a program that disconnects leaves no call open', async () => {
  const { access, job, simulator } = await open({ faults: ['silent'] });
  const hangUp = new AbortController();
  const request = {
    method: 'POST',
    headers: { 'x-api-key': access.token },
    body: JSON.stringify(ASK),
    signal: hangUp.signal,
  };
  const asking = fetch(`${access.url}/v1/messages`, request).catch(() => 'gone');
  await until('the call to arrive', () => simulator.calls.length === 1);

  hangUp.abort();

  expect(await asking).toBe('gone');
  await until('the call to be settled', async () => (await job.read()).unconfirmed.calls === 1);
  expect(access.ended.aborted).toBe(false);
});

test('nothing goes upstream for a wrong token, another dialect, a bad body, or an attempt that is over', async () => {
  const { post, access, simulator } = await open();
  const statusOf = async (...request) => (await post(...request)).status;

  expect(await statusOf('/v1/messages', ASK, { 'x-api-key': simulator.key })).toBe(401);
  expect(await statusOf('/v1/models', ASK)).toBe(404);
  expect(await (await post('/v1/chat/completions', ASK)).text()).toContain('api = \\"anthropic\\"');
  expect(await statusOf('/v1/messages', { messages: [] })).toBe(400);
  await access.close();
  expect(await statusOf('/v1/messages', ASK)).toBe(401);

  expect(simulator.calls).toEqual([]);
});

test("a program's request gets the provider's headers and extra_body, and the job's settings", async () => {
  const provider = { headers: { 'anthropic-beta': 'ours' }, extra_body: { top_k: 20 } };
  const { post, seen } = await open({ provider, settings: { effort: 'low' } });
  const body = { ...ASK, output_config: { effort: 'high' } };
  await post('/v1/messages', body, { 'anthropic-beta': 'theirs' });
  await post('/v1/messages', { ...body, model: 'another' });

  expect(seen).toMatchObject([
    { headers: { 'anthropic-beta': 'theirs,ours' }, body: { top_k: 20, output_config: { effort: 'low' } } },
    { body: { top_k: 20, output_config: { effort: 'high' } } },
  ]);
});

test("a firewall's 403 goes back to the program, and the provider stays open", async () => {
  const blocked = { status: 403, body: '<title>Attention Required!</title>' };
  const { post } = await open({ faults: [blocked, undefined, blocked] });

  const response = await post('/v1/messages', ASK);
  expect([response.status, response.headers.get('x-should-retry')]).toEqual([403, 'false']);
  expect(await response.text()).toBe(blocked.body);
  expect((await post('/v1/messages', ASK)).status).toBe(200);
});

test('a 403 for the key ends the attempt, to wait for the provider', async () => {
  const { post, access } = await open({ faults: [{ status: 403 }, { status: 403 }] });
  await post('/v1/messages', ASK);
  expect(access.ended.reason.outcome).toMatchObject({ kind: 'wait', wait: { on: 'provider' } });
});
