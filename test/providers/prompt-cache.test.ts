import { expect, test } from 'vitest';
import { historyOf } from '../../src/providers/dialects/dialects.ts';
import { firstMessageParts, minCachedTokens } from '../../src/providers/prompt-cache.ts';
import { readQuota } from '../../src/providers/rate-limit-headers.ts';
import { connect, read, requestOf, sse } from './support.ts';

const TEXT = 'House rules.\nThe guide.\nConvert a.ts';
const [OPENAI, OPENROUTER, GATEWAY] = [
  'https://api.openai.com',
  'https://openrouter.ai/api/v1',
  'http://127.0.0.1:4000',
];

function bodyOf(api, baseUrl, model, { lengths = [13, 24], cacheKey = 'key' } = {}) {
  const history = historyOf(api);
  const messages = [
    ...history.userMessage(TEXT),
    ...history.toolResults([{ id: 'a', content: 'Result', isError: false }]),
  ];
  const conversation = { system: 'System', tools: [], messages, shared_prefix_lengths: lengths ?? undefined };
  return connect(api, baseUrl).bodyOf(requestOf([], { model, conversation, cacheKey: cacheKey ?? undefined }));
}

/** The texts of the blocks that have `field`. */
function markedWith(field, { system, messages, input }) {
  const blocks = [system ?? [], ...(messages ?? input).map(({ content }) => content ?? [])].flat();
  return blocks.filter((block) => block[field]).map((block) => block.text ?? block.content);
}

const SHARED = ['System', 'House rules.\n', 'The guide.\n'];

test.each([
  ['anthropic', GATEWAY, 'any', 'cache_control', [...SHARED, 'Result'], {}],
  [
    'openai-chat',
    OPENROUTER,
    'anthropic/claude-sonnet-5',
    'cache_control',
    [...SHARED, 'Result'],
    { session_id: 'key' },
  ],
  ['openai-chat', GATEWAY, 'bedrock-claude-opus', 'cache_control', [...SHARED, 'Result'], {}],
  ['openai-chat', OPENAI, 'gpt-5.6-sol', 'prompt_cache_breakpoint', SHARED, { prompt_cache_key: 'key' }],
  ['openai-responses', GATEWAY, 'gpt-6.2-sol', 'prompt_cache_breakpoint', SHARED, { prompt_cache_key: 'key' }],
])('%s at %s marks the shared prefixes for %s, and keeps the text', (api, baseUrl, model, field, marked, routing) => {
  const body = bodyOf(api, baseUrl, model);
  expect(markedWith(field, body)).toEqual(marked);
  expect({ session_id: body.session_id, prompt_cache_key: body.prompt_cache_key }).toEqual(routing);
  const first = (body.messages ?? body.input).find(({ role }) => role === 'user');
  expect(first.content.map(({ text }) => text).join('')).toBe(TEXT);
  expect(JSON.stringify(bodyOf(api, baseUrl, model, { cacheKey: null }))).not.toMatch(/cache|session_id/);
});

test.each([
  ['a model that caches unasked', 'openai-chat', 'llama-4', {}],
  ['an earlier GPT', 'openai-responses', 'gpt-5.5', {}],
  ['a conversation of an earlier release', 'openai-responses', 'gpt-5.6-sol', { lengths: null }],
])('%s gets its first message as one string', (_, api, model, options) => {
  const body = bodyOf(api, OPENAI, model, options);
  expect(body.messages ?? body.input).toContainEqual({ role: 'user', content: TEXT });
  expect(JSON.stringify(body)).not.toMatch(/breakpoint|cache_control/);
});

test.each([
  ['a blank part', 'a\n\n\nb', [2, 4], ['a\n', '\n\nb']],
  ['a blank rest', 'a\n\n', [2], ['a\n\n']],
  ['half a character', 'a😀b', [2], ['a😀b']],
  ['a length past the end', 'ab', [1, 9], ['a', 'b']],
])('a split never makes %s', (_, content, shared_prefix_lengths, parts) => {
  expect(firstMessageParts({ messages: [{ role: 'user', content }], shared_prefix_lengths })).toEqual(parts);
});

test('the shortest cached prefix depends on the model', () => {
  const models = ['claude-haiku-4-5', 'anthropic/claude-opus-4.7', 'claude-sonnet-5', 'claude-sonnet-5-5', 'unknown'];
  expect(models.map(minCachedTokens)).toEqual([4096, 2048, 1024, 512, 1024]);
});

test("LiteLLM's count of cache writes is not billed as plain input", () => {
  const usage = { prompt_tokens: 100, completion_tokens: 1, cache_creation_input_tokens: 90 };
  const stream = sse({ choices: [{ delta: { content: 'Hi' }, finish_reason: 'stop' }], usage });
  expect(read('openai-chat', stream).metering.tokens).toMatchObject({ input_tokens: 10, cache_write_tokens: 90 });
});

test("a subscription's quota is read by window, and only where it is a number", () => {
  const headers = {
    'anthropic-ratelimit-unified-5h-utilization': '0.42',
    'anthropic-ratelimit-unified-5h-reset': '1800000060',
    'anthropic-ratelimit-unified-7d-utilization': '-1',
  };
  expect(readQuota(headers, 1_800_000_000_000)).toEqual({ '5h': { used: 0.42, resets_in: 60_000 } });
  expect(readQuota({}, 0)).toBeUndefined();
});
