import { describe, expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../src/providers/client.ts';
import { dialectOf, historyOf } from '../../src/providers/dialects/dialects.ts';
import { classify } from '../../src/providers/errors/classify.ts';
import { readEnvelope } from '../../src/providers/errors/envelope.ts';
import { routeUrl } from '../../src/providers/http/url.ts';
import { QUIRKS } from '../../src/providers/quirks.ts';
import { chatStream, turn } from './streams.ts';
import { connect, read, replyTo, requestOf, serve, sse } from './support.ts';

// These clients only encode. Nothing is sent to the hosts that they name.
const GATEWAY = 'http://127.0.0.1:1/v1';
const MISTRAL = 'https://api.mistral.ai/v1';
const GEMINI = 'https://generativelanguage.googleapis.com/v1beta/openai';

const bodyOf = (api, baseUrl, overrides, endpoint = {}) =>
  connect(api, baseUrl, endpoint).bodyOf(requestOf(historyOf(api).userMessage('hello'), overrides));

describe('settings', () => {
  const effort = (level) => ({ output_config: { effort: level } });
  const adaptive = (level) => ({ thinking: { type: 'adaptive' }, ...effort(level) });
  const budget = (budget_tokens) => ({ thinking: { type: 'enabled', budget_tokens } });
  const off = { thinking: { type: 'disabled' } };

  test.each([
    ['anthropic', 'my-model', 'high', effort('high')],
    ['anthropic', 'claude-opus-5', 'minimal', effort('low')],
    ['anthropic', 'claude-opus-5', 'none', off],
    ['anthropic', 'claude-haiku-5-5', 'none', off],
    ['anthropic', 'claude-opus-5-5', 'none', effort('low')],
    ['anthropic', 'claude-fable-5-1', 'none', effort('low')],
    ['anthropic', 'global.anthropic.claude-sonnet-5-6', 'none', effort('low')],
    ['anthropic', 'claude-sonnet-5-5', 'none', { ...effort('low'), thinking: { type: 'between_tools' } }],
    ['anthropic', 'claude-opus-4-8', 'xhigh', adaptive('xhigh')],
    ['anthropic', 'claude-sonnet-4-6', 'xhigh', adaptive('high')],
    ['anthropic', 'claude-haiku-4-5-20251001', 'medium', budget(5000)],
    ['anthropic', 'claude-sonnet-4-20250514', 'minimal', budget(1024)],
    ['openai-responses', 'gpt-5.6-sol', 'none', { reasoning: { effort: 'none' } }],
    ['openai-responses', 'gpt-6-astra', 'none', { reasoning: { effort: 'low' } }],
    ['openai-responses', 'gpt-6.2-sol', 'minimal', { reasoning: { effort: 'low' } }],
    ['openai-chat', 'my-model', 'max', { reasoning_effort: 'max' }],
    ['openai-chat', 'deepseek-v4-pro', 'none', off],
    ['openai-chat', 'deepseek-flash', 'minimal', { reasoning_effort: 'low' }],
    ['openai-chat', 'openai/gpt-5.5', 'low', { reasoning: { effort: 'low' } }, 'https://openrouter.ai/api/v1'],
  ])('%s asks %s for the effort %s', (api, model, level, fields, baseUrl = GATEWAY) => {
    const request = { model, maxOutputTokens: 10_000 };
    expect(bodyOf(api, baseUrl, { ...request, settings: { effort: level } })).toEqual({
      ...bodyOf(api, baseUrl, request),
      ...fields,
    });
  });

  test.each([
    ['anthropic', 'flex', undefined],
    ['anthropic', 'default', 'standard_only'],
    ['anthropic', 'priority', 'auto'],
    ['openai-chat', 'flex', 'flex'],
    ['openai-responses', 'standard_only', 'default'],
  ])('%s sends the tier %s as %s, and a temperature of 0', (api, tier, sent) => {
    const { service_tier, temperature } = bodyOf(api, GATEWAY, { settings: { service_tier: tier, temperature: 0 } });
    expect([service_tier, temperature]).toEqual([sent, 0]);
  });

  test("extra_body is merged into the request, and the job's settings into that", () => {
    const extraBody = () => ({ store: true, temperature: 1, reasoning: { summary: 'auto', effort: 'high' } });
    const settings = { effort: 'low', temperature: 0.2 };
    expect(bodyOf('openai-responses', GATEWAY, { settings }, { extraBody })).toMatchObject({
      store: true,
      temperature: 0.2,
      reasoning: { summary: 'auto', effort: 'low' },
    });
    const thinks = { extraBody: () => budget(2000) };
    expect(bodyOf('anthropic', GATEWAY, { settings: { effort: 'none' } }, thinks).thinking).toEqual(off.thinking);
  });

  test("a header replaces the dialect's own, and a secret one is not quoted", async () => {
    const server = await serve((response) => response.writeHead(401).end('Bad key: secret-of-the-gateway'));
    const headers = { authorization: 'Key secret-of-the-gateway', 'x-team': 'payments' };
    const result = await connect('openai-chat', server.url, { headers, secrets: ['secret-of-the-gateway'] }).call();
    expect(server.requests[0].headers).toMatchObject(headers);
    expect(result.failure.message).toContain('Bad key: [key]');
  });
});

describe('quirks', () => {
  const call = { id: 'a', type: 'function', function: { name: 'f', arguments: '{}' } };
  const signed = { ...call, extra_content: { google: { thought_signature: 'real' } } };
  const skipped = { ...call, extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };
  const toolWith = (parameters) => ({ tools: [{ type: 'function', function: { name: 'f', parameters } }] });
  const forbidden = (field) => ({
    object: 'error',
    message: { detail: [{ type: 'extra_forbidden', loc: ['body', field], msg: 'Extra inputs are not permitted' }] },
  });

  const CASES = [
    [
      MISTRAL,
      { object: 'error', message: "Unexpected role 'user' after role 'tool'", code: '3230' },
      {
        messages: [
          { role: 'tool', content: 'Done' },
          { role: 'user', content: 'Hurry' },
        ],
      },
      { messages: [{ role: 'tool', content: 'Done\n\nThe user says:\nHurry' }] },
    ],
    [MISTRAL, forbidden('stream_options'), { stream: true, stream_options: {} }, { stream: true }],
    [MISTRAL, forbidden('max_completion_tokens'), { max_completion_tokens: 5 }, { max_tokens: 5 }],
    [
      undefined,
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
      { max_tokens: 5 },
      { max_completion_tokens: 5 },
    ],
    [undefined, 'Unrecognized request argument supplied: prompt_cache_key', { prompt_cache_key: 'a' }, {}],
    [
      undefined,
      'messages.0.content.0.cache_control: Extra inputs are not permitted',
      { messages: [{ content: [{ text: 'Guide. ', cache_control: {} }, { text: 'Task' }] }] },
      { messages: [{ content: 'Guide. Task' }] },
    ],
    [
      GEMINI,
      'Invalid JSON payload received. Unknown name "exclusiveMinimum" at \'tools[0]\': Cannot find field.',
      toolWith({
        $schema: 'x',
        additionalProperties: false,
        properties: { const: { anyOf: [{ const: 'a' }, { type: 'number', exclusiveMinimum: 0 }] } },
      }),
      toolWith({ properties: { const: { anyOf: [{ enum: ['a'] }, { type: 'number' }] } } }),
    ],
    [
      GEMINI,
      'Function call is missing a thought_signature in functionCall parts.',
      { messages: [{ tool_calls: [call, call] }, { tool_calls: [signed, call] }] },
      { messages: [{ tool_calls: [skipped, call] }, { tool_calls: [signed, call] }] },
    ],
  ];

  function clientAt(baseUrl) {
    const client = createClient({ api: 'openai-chat', baseUrl, key: undefined, bearer: false }, {});
    onTestFinished(() => client.close());
    return client;
  }

  test.each(QUIRKS.map(({ name }, index) => [name, ...CASES[index]]))(
    '%s: kept at its host, and learnt from its error elsewhere',
    (name, host, error, before, after) => {
      const options = { model: 'alias', maxOutputTokens: 5 };
      if (host) expect(clientAt(host).adapt(before, options)).toEqual(after);

      const gateway = clientAt(GATEWAY);
      expect(gateway.adapt(before, options)).toBe(before);
      const failure = classify({ status: 400, headers: {}, envelope: readEnvelope(error) }, 0, (words) => words);
      expect(gateway.learnQuirks('alias', failure)).toEqual([name]);
      expect(gateway.adapt(before, options)).toEqual(after);
      expect(gateway.adapt(before, { ...options, model: 'another' })).toBe(before);
    },
  );
});

describe('replies', () => {
  test.each([
    ['network_error', 'error'],
    ['function_call_filter: MALFORMED_FUNCTION_CALL', 'error'],
    ['sensitive', 'refused'],
    ['SAFETY', 'refused'],
    ['model_context_window_exceeded', 'context_full'],
    ['eos', 'complete'],
  ])('the reason %s is read as %s, in either format that has one', (reason, meaning) => {
    const message = JSON.stringify({ content: [{ type: 'text', text: 'I will now' }], stop_reason: reason });
    const readings = [read('openai-chat', chatStream(reason, { content: 'I will now' })), read('anthropic', message)];
    expect(readings.map(({ kind, reply }) => reply?.stop ?? kind)).toEqual([meaning, meaning]);
  });

  test("MiniMax's base_resp is an error unless its code is 0", () => {
    const body = (status_code) => ({ choices: [{ message: { content: 'Hi' } }], base_resp: { status_code } });
    expect(read('openai-chat', JSON.stringify(body(0))).kind).toBe('reply');
    expect(read('openai-chat', JSON.stringify(body(1008))).kind).toBe('error');
    expect(read('openai-chat', sse(body(1008))).kind).toBe('error');
  });

  test.each(['anthropic', 'openai-chat', 'openai-responses'])('%s reads arguments that are encoded twice', (api) => {
    expect(replyTo(api, turn(api, JSON.stringify('{"path":"a"}'))).toolCalls[0].input).toEqual({ path: 'a' });
  });

  test('the tier that served a call is read from any chunk', () => {
    const usage = { prompt_tokens: 5, completion_tokens: 1 };
    const stream = sse({ service_tier: 'default', choices: [{ finish_reason: 'stop' }] }, { choices: [], usage });
    expect(read('openai-chat', stream).metering.serviceTier).toBe('default');
  });
});

test.each([
  ['openai-responses', 'https://a.openai.azure.com/', '/openai/v1/responses'],
  ['openai-chat', 'https://a.openai.azure.com/openai/v1/', '/openai/v1/chat/completions'],
  ['openai-chat', 'https://a.openai.azure.com/openai/deployments/d', '/openai/v1/chat/completions'],
  [
    'openai-chat',
    'https://a.openai.azure.com/openai/deployments/d?api-version=1',
    '/openai/deployments/d/chat/completions',
  ],
  ['anthropic', 'https://a.services.ai.azure.com', '/anthropic/v1/messages'],
  ['anthropic', 'https://bedrock-mantle.us-east-1.api.aws/anthropic', '/anthropic/v1/messages'],
])('%s at %s is called at %s', (api, baseUrl, path) => {
  expect(routeUrl(dialectOf(api), baseUrl).pathname).toBe(path);
});
