import { describe, expect, test } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import type { Answer, Call } from '../../src/simulator/simulator.ts';
import { SYSTEM, sdkClient } from './sdk-clients.ts';
import { anthropicSdk, ask, MODES, simulate, user } from './support.ts';

const STOPS = {
  anthropic: { tools: 'tool_use', done: 'end_turn', truncated: 'max_tokens', refused: 'refusal' },
  'openai-chat': { tools: 'tool_calls', done: 'stop', truncated: 'length', refused: 'content_filter' },
  'openai-responses': {
    tools: 'completed',
    done: 'completed',
    truncated: 'max_output_tokens',
    refused: 'content_filter',
  },
};

describe.each(MODES)('the official SDK for $api, stream: $stream', ({ api, stream }) => {
  async function start(...answers: Answer[]) {
    const simulator = await simulate({ script: steps(...answers) });
    return { simulator, client: sdkClient(simulator, api, stream) };
  }

  test('holds a conversation with thinking and parallel tools', async () => {
    const { simulator, client } = await start({
      thinking: 'Two places to look.',
      text: '看😀看',
      tools: [
        ['look', { path: 'a' }],
        ['look', { path: 'b' }],
      ],
    });
    const history = [user('Do TASK:src-1.ts now')];

    const first = await client.send(history);
    expect(first).toMatchObject({
      id: expect.stringContaining('sim_'),
      thinking: 'Two places to look.',
      text: '看😀看',
      calls: [
        { name: 'look', arguments: '{"path":"a"}' },
        { name: 'look', arguments: '{"path":"b"}' },
      ],
      stop: STOPS[api].tools,
    });

    const ids = first.calls.map(({ id }) => id);
    const second = await client.send([...history, ...first.messages, ...client.results(ids, 'seen'), user('Go on')]);
    expect(second).toMatchObject({ text: 'finished src-1.ts', calls: [], stop: STOPS[api].done });
    expect(second.usage).toMatchObject({ cached: first.usage.prompt, output: 'finished src-1.ts'.length });

    const { tokens, ...record } = simulator.calls[1]!;
    expect(tokens.input_tokens + tokens.cache_read_tokens + tokens.cache_write_tokens).toBe(second.usage.prompt);
    expect(record).toMatchObject({
      number: 2,
      api,
      model: 'm',
      task: 'src-1.ts',
      turn: 1,
      system: SYSTEM,
      tools: ['look'],
      lastInput: 'seen\nseen\nGo on',
      results: [
        { content: 'seen', isError: false },
        { content: 'seen', isError: false },
      ],
      maxOutputTokens: 500,
      status: 200,
      outcome: 'served',
    });
  });

  test('reads a reply that is cut off in the last tool call', async () => {
    const tools: Answer['tools'] = [
      ['look', { path: 'a' }],
      ['look', { path: 'a long way off' }],
    ];
    const { client } = await start({ tools, stop: 'truncated' });
    const { calls, stop } = await client.send([user('Go')]);
    expect(stop).toBe(STOPS[api].truncated);
    expect(calls.map((call) => call.arguments)).toEqual(['{"path":"a"}', api === 'anthropic' ? '{}' : '{"path":"a l']);
  });

  test('reads a refusal', async () => {
    const { client } = await start({ text: 'No.', stop: 'refused' });
    expect(await client.send([user('Go')])).toMatchObject({ text: 'No.', stop: STOPS[api].refused });
  });

  test('gives back empty thinking', async () => {
    const { client } = await start({ thinking: '', ...use('look', {}) });
    const { messages, calls } = await client.send([user('Go')]);
    const reply = await client.send([user('Go'), ...messages, ...client.results([calls[0]!.id], '')]);
    expect(reply.text).toBe('finished');
  });

  test('is told of a wrong key, an unknown model and a prompt that is too long', async () => {
    const simulator = await simulate({ contextTokens: 200 });
    const stranger = sdkClient({ ...simulator, key: 'wrong' }, api, stream);
    await expect(stranger.send([user('TASK:a')])).rejects.toMatchObject({ status: 401 });
    expect(simulator.calls).toMatchObject([{ task: 'a', status: 401, outcome: 'denied' }]);

    const words = {
      anthropic: /prompt is too long: \d+ tokens > 200 maximum/,
      'openai-chat': /maximum context length is 200 tokens/,
      'openai-responses': /exceeds the context window/,
    };
    await expect(sdkClient(simulator, api, stream).send([user('x'.repeat(200))])).rejects.toThrow(words[api]);

    const picky = sdkClient(await simulate({ models: ['other'] }), api, stream);
    await expect(picky.send([user('Go')])).rejects.toMatchObject({ status: 404 });
  });
});

test('count_tokens agrees with the bill, and is not a call', async () => {
  const simulator = await simulate({ bytesPerToken: 3 });
  const request = { model: 'm', system: 'abcd', messages: [{ role: 'user' as const, content: '看看' }] };
  const { messages } = anthropicSdk(simulator);
  expect(await messages.countTokens(request)).toEqual({ input_tokens: 4 });
  expect(simulator.calls).toEqual([]);
  expect((await messages.create({ ...request, max_tokens: 9 })).usage.input_tokens).toBe(4);
  await expect(messages.countTokens({ ...request, messages: [] })).rejects.toMatchObject({ status: 400 });
});

test('a script sees the raw request, and the response says that it is simulated', async () => {
  const seen: Call[] = [];
  const simulator = await simulate({ key: 'k', script: async (call) => ({ text: String(seen.push(call)) }) });
  const { headers } = await ask(simulator, 'anthropic', 'Go', { temperature: 0.5 });
  expect(seen).toMatchObject([{ body: { temperature: 0.5 }, headers: { authorization: 'Bearer k' } }]);
  expect(headers).toMatchObject({ 'x-simulated': 'true', 'request-id': 'req_sim_1' });
});

test('a Chat stream carries usage only when asked', async () => {
  const { text } = await ask(await simulate(), 'openai-chat', 'Go', { stream: true });
  expect(text).toMatch(/data: \[DONE]\n\n$/);
  expect(text).not.toContain('usage');
});

test('steps can depend on the task', async () => {
  const simulator = await simulate({ script: steps((task) => [use('look', { path: task })]) });
  const { body } = await ask(simulator, 'anthropic', 'TASK:b, not TASK:c');
  expect(body.content).toMatchObject([{ name: 'look', input: { path: 'b' } }]);
});
