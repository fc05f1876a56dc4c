import { describe, expect, test, vi } from 'vitest';
import { isPromptCut } from '../../src/gate/prompt-cut.ts';
import { NO_TOKENS } from '../../src/jobs/usage.ts';
import { historyOf } from '../../src/providers/dialects/dialects.ts';
import { PRICES, simulate } from '../support/daemon.ts';
import { answering, errorResponse, startGate } from './open-gate.ts';

const REPLY = { kind: 'reply' };
const FIREWALL = { status: 403, body: '<html><title>Attention Required!</title>Sorry, you have been blocked</html>' };
const TWO_MODELS = { models: { 'test-model': PRICES, other: PRICES } };

async function open(fault, provider = {}, options = {}) {
  const main = await simulate({ script: answering, fault, ...options });
  return { main, ...(await startGate({ main }, { provider: { api: 'openai-chat', ...provider } })) };
}
const capsOf = ({ calls }) => calls.map((call) => call.maxOutputTokens);
const completion = (usage, more) => ({
  status: 200,
  body: { choices: [{ message: { content: 'done' }, finish_reason: 'stop' }], usage, ...more },
});

describe('a 403', () => {
  test("for one job's text fails that job, and parks nothing", async () => {
    const { main, complete, pool } = await open(({ task }) => (task === 'bad' ? FIREWALL : undefined));
    const message = expect.stringMatching(/Attention Required!.*firewall/);
    expect(await complete('bad')).toMatchObject({ kind: 'failed', reason: 'refused', message });
    expect(main.calls.map((call) => call.task)).toEqual(['bad', undefined, 'bad']);
    expect(await pool()).not.toHaveProperty('parked');
  });

  test('for one model fails its jobs, and parks nothing', async () => {
    const { complete } = await open(({ model }) => (model === 'other' ? FIREWALL : undefined), TWO_MODELS);
    expect(await complete('a', { model: 'other' })).toMatchObject({ kind: 'failed', reason: 'invalid_request' });
    expect(await complete('b')).toMatchObject(REPLY);
  });

  test('that is temporary does not fail the job', async () => {
    const { complete } = await open(({ number }) => (number === 1 ? FIREWALL : undefined));
    expect(await complete('a')).toMatchObject(REPLY);
  });

  test.each([
    [{}, 2],
    [TWO_MODELS, 3],
  ])('for everything parks the provider until it ends', async (provider, calls) => {
    let isRejected = true;
    const { main, complete, store } = await open(() => (isRejected ? FIREWALL : undefined), provider);
    const parked = { kind: 'wait', wait: { on: 'provider', detail: expect.stringContaining('TEST_KEY') } };
    expect([await complete('a'), await complete('b')]).toMatchObject([parked, parked]);
    expect(main.calls).toHaveLength(calls);

    await store.calls.probeNow('main');
    expect([await complete('c'), await complete('d')]).toMatchObject([parked, parked]);
    expect(main.calls).toHaveLength(2 * calls);

    isRejected = false;
    await store.calls.probeNow('main');
    expect(await complete('e')).toMatchObject(REPLY);
  });
});

test('a call that finds no flex capacity waits alone', async () => {
  const busy = errorResponse(429, 'flex_unavailable', 'Resource Unavailable', { 'retry-after': '60' });
  const { complete } = await open(({ task }) => (task === 'flex' ? busy : undefined));
  expect(await complete('flex')).toMatchObject({ kind: 'wait', wait: { on: 'provider', forMs: 60_000 } });
  expect(await complete('standard')).toMatchObject(REPLY);
});

test('a flex call outlasts the idle timeout, and spends none of the job’s', async () => {
  const slow = { script: () => new Promise((resolve) => setTimeout(resolve, 1500, { text: 'done' })) };
  const world = await open(undefined, { idle_timeout_seconds: 0.05 }, slow);
  const job = await world.job('a');
  job.caller.timed = () => expect.unreachable();
  expect(await job.complete({ settings: { service_tier: 'flex' } })).toMatchObject(REPLY);
  expect(world.main.calls).toHaveLength(1);
});

test('a request is sent again for a quirk that its error names, but only once', async () => {
  const error = errorResponse(400, 'invalid_request_error', 'Unrecognized request argument supplied: stream_options');
  const learns = await open(({ body }) => (body.stream_options ? error : undefined));
  expect([await learns.complete('a'), await learns.complete('b')]).toMatchObject([REPLY, REPLY]);
  expect(learns.main.calls).toHaveLength(3);

  const stubborn = await open(() => error);
  expect(await stubborn.complete('a')).toMatchObject({ kind: 'failed', reason: 'invalid_request' });
  expect(stubborn.main.calls).toHaveLength(2);
});

describe('the output cap', () => {
  test("is lowered to a model's ceiling once, for all jobs", async () => {
    const tooHigh = errorResponse(400, 'invalid_value', 'max_tokens is too large: 32768.');
    const { main, complete } = await open(({ maxOutputTokens }) => (maxOutputTokens > 8192 ? tooHigh : undefined));
    expect([await complete('a'), await complete('b')]).toMatchObject([REPLY, REPLY]);
    expect(capsOf(main)).toEqual([32_768, 16_384, 8192, 8192]);
  });

  test.each([
    ['counts it towards the window', errorResponse(400, 'context_length_exceeded'), [32_768, 8192]],
    [
      'reserves its cost',
      errorResponse(402, '402', 'This requires more credits, or fewer max_tokens.'),
      [32_768, 8192],
    ],
    ['rejects it in its own words', errorResponse(422, 'validation', '`max_new_tokens` is out of range'), [8192]],
  ])('gives up its headroom where a server %s', async (_, error, nextCaps) => {
    const { main, job } = await open(({ maxOutputTokens }) => (maxOutputTokens > 30_000 ? error : undefined));
    for (const task of ['a', 'b']) expect(await (await job(task)).complete({ hasHeadroom: true })).toMatchObject(REPLY);
    expect(capsOf(main)).toEqual([32_768, 8192, ...nextCaps]);
  });

  test.each([
    ['a small budget', {}, { budget_usd: 0.9 }, 8192],
    ['a large budget', {}, { budget_usd: 10 }, 32_768],
    ['a limit on tokens', { tokens_per_minute: 160_000 }, {}, 20_000],
    ['a limit that does not reserve it', { tokens_per_minute: 160_000, api: 'anthropic' }, {}, 32_768],
  ])('keeps its headroom within an eighth of %s, unless it was set by hand', async (_, provider, fields, cap) => {
    const { main, job } = await open(undefined, provider);
    for (const hasHeadroom of [true, false]) await (await job('a', fields)).complete({ hasHeadroom });
    expect(capsOf(main)).toEqual([cap, 32_768]);
  });
});

test.each([
  ['a reported cost', { cost: 0.5 }, {}, {}, 0.5],
  ['a reported 0, where the price is known', { cost: 0 }, {}, {}, 0.018],
  ['a reported 0, where it is not', { cost: 0 }, {}, { model: 'free' }, 0],
  ['flex', {}, {}, { service_tier: 'flex' }, 0.009],
  ['flex that was served at the standard tier', {}, { service_tier: 'default' }, { service_tier: 'flex' }, 0.018],
])('books %s', async (_, usage, reply, fields, cost) => {
  const world = await open(() => completion({ prompt_tokens: 1000, completion_tokens: 1000, ...usage }, reply));
  const job = await world.job('a', fields);
  await job.complete({ settings: fields });
  await expect.poll(async () => (await job.read()).usage).toMatchObject({ output_tokens: 1000, cost_usd: cost });
});

test.each([
  ['a throttle', { base_resp: { status_code: 1002, status_msg: 'rate limit' } }, 0],
  ['a lack of flex capacity', 'event: error\ndata: {"code":"flex_unavailable"}\n\n', 0],
  ['a server error', { error: { message: 'Oops' } }, 1],
])('a 200 that reports %s is charged to the budget only if it may have been billed', async (_, body, calls) => {
  const job = await (await open(({ number }) => (number === 1 ? { status: 200, body } : undefined))).job('a');
  expect(await job.complete()).toMatchObject(REPLY);
  expect((await job.read()).unconfirmed.calls).toBe(calls);
});

test('a settle that fails is tried again, so the call is billed and holds nothing', async () => {
  const { store, job, pool } = await open();
  vi.spyOn(store.calls, 'settle').mockRejectedValueOnce(new Error('Oops')).mockRejectedValueOnce(new Error('Oops'));
  const running = await job('a');
  expect(await running.complete()).toMatchObject(REPLY);
  await expect.poll(pool).toMatchObject({ in_flight: 0 });
  expect((await running.read()).usage.output_tokens).toBeGreaterThan(0);
});

describe('a prompt that the server cuts', () => {
  const history = historyOf('openai-chat');
  const words = (count) => 'lorem '.repeat(count);
  const result = (content) => history.toolResults([{ id: 'a', content, isError: false }]);
  const task = history.userMessage(words(2000));

  test.each([
    ['a first message above the window', true, history.userMessage(words(9000)), undefined, 4000],
    ['a first message that is trimmed to the window', true, history.userMessage(words(4000)), undefined, 4096],
    ['Chinese above the window', true, history.userMessage('迁移'.repeat(20_000)), undefined, 4000],
    ['a count that is stuck', true, [...task, ...result(words(50))], 4000, 4000],
    ['a count that falls', true, [...task, ...result(words(50))], 4000, 2500],
    ['a count that grows', false, [...task, ...result(words(500))], 3000, 3500],
    ['text that takes few tokens', false, [...task, ...result('= '.repeat(20_000))], 3000, 3100],
    ['reasoning that a template drops', false, [...task, ...history.userMessage(words(50))], 4000, 2500],
    ['a placeholder for a count', false, history.userMessage(words(9000)), undefined, 1],
  ])('%s: %s', (_, isCut, messages, before, counted) => {
    const previous = before && { tokens: { ...NO_TOKENS, input_tokens: before }, messages: 1 };
    expect(isPromptCut(history, { system: '', tools: [], messages }, previous, counted)).toBe(isCut);
  });

  test('is an overflow, unless the model cannot be self-hosted', async () => {
    const { complete } = await open(() => completion({ prompt_tokens: 4096, completion_tokens: 5 }));
    const message = expect.stringContaining('num_ctx');
    expect(await complete('a', { prompt: words(9000) })).toMatchObject({
      kind: 'rejected',
      reason: 'context_overflow',
      message,
    });
    expect(await complete('b', { prompt: words(9000), model: 'gpt-5.5' })).toMatchObject(REPLY);
  });
});
