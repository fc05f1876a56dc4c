import { expect, test } from 'vitest';
import { chatStream, chunk, TEXT, turn } from './streams.ts';
import { connect, read, replyTo, requestOf, sse } from './support.ts';

const replyOf = (finish: string, ...deltas: object[]) => replyTo('openai-chat', chatStream(finish, ...deltas));
const piece = (fields: object, name: string | undefined, written: unknown) => ({
  tool_calls: [{ ...fields, function: { name, arguments: written } }],
});

test.each([
  [
    'interleaved by index',
    [
      piece({ index: 0, id: 'x' }, 'a', '{"n"'),
      piece({ index: 1, id: 'y' }, 'b', '{"n"'),
      piece({ index: 0 }, undefined, ':1}'),
      piece({ index: 1 }, undefined, ':2}'),
    ],
  ],
  ['with no index', [piece({ id: 'x' }, 'a', '{"n"'), piece({}, undefined, ':1}'), piece({ id: 'y' }, 'b', '{"n":2}')]],
  ['with no index or id', [piece({}, 'a', '{"n":1}'), piece({ id: '' }, 'b', '{"n":2}')]],
  ['all at index 0', [piece({ index: 0, id: 'x' }, 'a', '{"n":1}'), piece({ index: 0, id: 'y' }, 'b', '{"n":2}')]],
  ['all with one id', [piece({ id: 'x' }, 'a', '{"n":1}'), piece({ id: 'x' }, 'b', '{"n":2}')]],
  [
    'with the name repeated',
    [piece({ index: 0 }, 'a', '{"n"'), piece({ index: 0 }, 'a', ':1}'), piece({ index: 1 }, 'b', '{"n":2}')],
  ],
  ['with parsed arguments', [piece({ index: 0 }, 'a', { n: 1 }), piece({ index: 1 }, 'b', { n: 2 })]],
])('tells tool calls apart %s', (_, deltas) => {
  const { toolCalls } = replyOf('stop', ...deltas);
  expect(toolCalls).toMatchObject([
    { name: 'a', input: { n: 1 } },
    { name: 'b', input: { n: 2 } },
  ]);
  expect(new Set(toolCalls.map((call) => call.id).filter(Boolean)).size).toBe(2);
});

test("keeps DeepSeek's reasoning, of a truncated reply too", () => {
  expect(replyTo('openai-chat', turn('openai-chat')).messages[0]?.reasoning_content).toBe('private');
  expect(replyTo('openai-chat', turn('openai-chat', '{', true)).messages).toEqual([
    { role: 'assistant', content: TEXT, reasoning_content: 'private' },
  ]);
});

test("keeps Gemini's thought signature", () => {
  const extra_content = { google: { thought_signature: 'signed' } };
  expect(replyOf('stop', piece({ id: 'x', extra_content }, 'a', '{}')).messages).toEqual([
    {
      role: 'assistant',
      content: null,
      tool_calls: [{ id: 'x', type: 'function', function: { name: 'a', arguments: '{}' }, extra_content }],
    },
  ]);
});

test("rebuilds OpenRouter's reasoning blocks, and drops them from a truncated reply", () => {
  const encrypted = { type: 'reasoning.encrypted', index: 0, data: 'opaque' };
  const deltas = [
    { reasoning_details: [{ type: 'reasoning.text', index: 0, text: 'a', format: 'f' }] },
    { reasoning_details: [{ type: 'reasoning.text', index: 0, text: 'b', format: null }] },
    { reasoning_details: [{ type: 'reasoning.text', index: 0, signature: 'signed' }, encrypted, encrypted] },
    { content: 'Hi' },
  ];
  expect(replyOf('stop', ...deltas).messages[0]?.reasoning_details).toEqual([
    { type: 'reasoning.text', index: 0, text: 'ab', format: 'f', signature: 'signed' },
    encrypted,
    encrypted,
  ]);
  expect(replyOf('length', ...deltas).messages).toEqual([{ role: 'assistant', content: 'Hi' }]);
});

test('adds no message where only reasoning was written', () => {
  expect(replyOf('length', { reasoning_content: 'hmm' })).toMatchObject({ stop: 'truncated', messages: [] });
});

test('reads a refusal from either the filter or the model', () => {
  expect(replyOf('content_filter', piece({}, 'a', '{}'))).toMatchObject({ stop: 'refused', messages: [] });
  expect(replyOf('stop', { refusal: 'No.' })).toMatchObject({ stop: 'refused', text: 'No.' });
});

test('needs a finish reason, but not the usage after it', () => {
  expect(read('openai-chat', sse(chunk({ content: 'Hi' })), 'data: [DONE]\n\n').kind).toBe('broken');
  expect(replyTo('openai-chat', sse(chunk({ content: 'Hi' }, 'stop')))).toMatchObject({
    text: 'Hi',
    metering: undefined,
  });
});

test.each([
  [
    'DeepSeek',
    { prompt_cache_hit_tokens: 7, prompt_cache_miss_tokens: 3 },
    { tokens: { input_tokens: 3, cache_read_tokens: 7 } },
  ],
  ['Gemini', { total_tokens: 100 }, { tokens: { output_tokens: 90 } }],
  ['OpenRouter', { cost: 0.25 }, { costUsd: 0.25 }],
  [
    'OpenRouter with an own key',
    { cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } },
    { costUsd: 5.25 },
  ],
])('reads the usage of %s', (_, fields, metering) => {
  const usage = { prompt_tokens: 10, completion_tokens: 5, ...fields };
  expect(replyTo('openai-chat', sse({ ...chunk({}, 'stop'), usage })).metering).toMatchObject(metering);
});

test('reads a body that was not streamed', () => {
  const tool_calls = [{ function: { name: 'a', arguments: '' } }, { function: { name: 'a', arguments: '{}' } }];
  const body = { choices: [{ message: { content: 'Hi', tool_calls }, finish_reason: 'tool_calls' }] };
  expect(replyTo('openai-chat', `\n\n${JSON.stringify(body)}`)).toMatchObject({ text: 'Hi', toolCalls: [{}, {}] });
});

test.each([
  ['https://api.openai.com', 'gpt-4o', { max_completion_tokens: 100, prompt_cache_key: 'job_1' }],
  ['https://mine.openai.azure.com/openai/v1', 'mine', { max_completion_tokens: 100 }],
  ['https://openrouter.ai/api/v1', 'openai/gpt-5', { max_tokens: 100, session_id: 'job_1' }],
  ['https://api.deepseek.com', 'deepseek-flash', { max_tokens: 100 }],
  ['http://127.0.0.1:4000', 'gpt-5.5', { max_completion_tokens: 100 }],
  ['http://127.0.0.1:4000', 'gpt-oss-20b', { max_tokens: 100 }],
])('encodes for %s and %s only the fields that it takes', (baseUrl, model, fields) => {
  const body = connect('openai-chat', baseUrl).bodyOf(requestOf([], { model, cacheKey: 'job_1' }));
  expect(body).toEqual({
    model,
    stream: true,
    stream_options: { include_usage: true },
    tools: expect.any(Array),
    messages: [{ role: 'system', content: 'Be brief.' }],
    ...fields,
  });
});
