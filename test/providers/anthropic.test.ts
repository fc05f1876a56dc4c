import { expect, test } from 'vitest';
import { historyOf } from '../../src/providers/dialects/dialects.ts';
import { anthropicStream, delta, start, turn } from './streams.ts';
import { connect, replyTo, requestOf } from './support.ts';

const history = historyOf('anthropic');
const signed = { type: 'thinking', thinking: '', signature: 'signed' };
const unsigned = { type: 'thinking', thinking: 'half a tho', signature: '' };
const redacted = { type: 'redacted_thinking', data: 'opaque' };
const text = { type: 'text', text: 'Hi' };
const use = { type: 'tool_use', id: 'toolu_1', name: 'glob', input: { pattern: '*' } };
const replyOf = (stop: string, ...blocks: object[]) =>
  replyTo('anthropic', anthropicStream(stop, ...blocks.map((block, index) => start(index, block))));

test('keeps thinking, empty or redacted, in order, and drops blank text', () => {
  const { messages } = replyOf('tool_use', signed, { type: 'text', text: '\n' }, redacted, use);
  expect(messages).toEqual([{ role: 'assistant', content: [signed, redacted, use] }]);
});

test('assembles thinking and its signature', () => {
  const [message] = replyTo('anthropic', turn('anthropic')).messages;
  expect(message?.content).toContainEqual({ type: 'thinking', thinking: 'private', signature: 'signed' });
});

test("assembles llama.cpp's overlapping blocks, and keeps its unsigned thinking", () => {
  const stream = anthropicStream(
    'end_turn',
    start(0, { type: 'thinking', thinking: '' }),
    start(1, { type: 'text', text: '' }),
    delta(0, { type: 'thinking_delta', thinking: 'a' }),
    delta(1, { type: 'text_delta', text: 'Hi' }),
    delta(0, { type: 'thinking_delta', thinking: 'b' }),
  );
  expect(replyTo('anthropic', stream).messages[0]?.content).toEqual([{ type: 'thinking', thinking: 'ab' }, text]);
});

test.each([
  ['unsigned thinking', [unsigned], []],
  ['thinking and a call', [signed, use], []],
  ['text between thinking', [signed, text, redacted, unsigned], [{ role: 'assistant', content: [signed, text] }]],
])('leaves a valid history when cut short after %s', (_, blocks, messages) => {
  expect(replyOf('max_tokens', ...blocks).messages).toEqual(messages);
});

test('an empty turn is complete and adds no message', () => {
  expect(replyOf('end_turn')).toMatchObject({ stop: 'complete', messages: [] });
});

test.each([
  ['stop_sequence', 'complete'],
  ['a_new_reason', 'complete'],
  ['schema_enforcement_failed', 'truncated'],
  ['pause_turn', 'paused'],
  ['refusal', 'refused'],
  ['model_context_window_exceeded', 'context_full'],
])('%s is %s', (reason, stop) => {
  const reply = replyOf(reason, text, use);
  expect([reply.stop, reply.toolCalls.length]).toEqual([stop, stop === 'complete' ? 1 : 0]);
});

test('reads a body that was not streamed', () => {
  const body = { content: [signed, use], stop_reason: 'tool_use', usage: { input_tokens: 3, output_tokens: 4 } };
  expect(replyTo('anthropic', JSON.stringify(body))).toMatchObject({
    messages: [{ content: [signed, use] }],
    metering: { tokens: { input_tokens: 3, output_tokens: 4 } },
  });
});

test('puts breakpoints on the system prompt and the last block, and not into the history', () => {
  const { bodyOf } = connect('anthropic', 'http://127.0.0.1');
  const messages = [
    ...history.userMessage('Go'),
    ...history.toolResults([{ id: 'a', content: 'ok', isError: false }], 'Note'),
  ];
  const before = structuredClone(messages);
  const body = bodyOf(requestOf(messages, { cacheKey: 'job_1' }));

  const cache_control = { type: 'ephemeral' };
  expect(body.system).toEqual([{ type: 'text', text: 'Be brief.', cache_control }]);
  expect(body.messages[0]).toEqual(messages[0]);
  expect(body.messages[1].content).toEqual([
    { type: 'tool_result', tool_use_id: 'a', content: 'ok' },
    { type: 'text', text: 'Note', cache_control },
  ]);
  expect(messages).toEqual(before);
  expect(JSON.stringify(bodyOf(requestOf(messages)))).not.toContain('cache_control');
});

test('leaves out an empty system prompt and tool list', () => {
  const conversation = { system: '', tools: [], messages: history.userMessage('Go') };
  const body = connect('anthropic', 'http://127.0.0.1').bodyOf(requestOf([], { conversation }));
  expect(Object.keys(body)).toEqual(['model', 'max_tokens', 'stream', 'messages']);
});
