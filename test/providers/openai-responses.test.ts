import { expect, test } from 'vitest';
import { called, reasoning, responsesStream, said } from './streams.ts';
import { connect, replyTo, requestOf, sse, TOOL } from './support.ts';

const replyOf = (incomplete: string | undefined, ...items: object[]) =>
  replyTo('openai-responses', responsesStream(incomplete, ...items));

test('replays every item unchanged', () => {
  const items = [reasoning('rs_1'), said('Hi'), reasoning('rs_2'), called('{ "path": "a" }')];
  expect(replyOf(undefined, ...items).messages).toEqual(items);
});

test.each([
  ['lists nothing', []],
  ['lacks the encrypted content', [{ type: 'reasoning', id: 'rs_1' }, said('Hi')]],
])('takes items from their done events when the final response %s', (_, output) => {
  const stream = sse(
    { type: 'response.output_item.added', item: { ...reasoning('rs_1'), encrypted_content: 'part' } },
    { type: 'response.output_item.done', item: reasoning('rs_1') },
    { type: 'response.output_item.done', item: said('Hi') },
    { type: 'response.completed', response: { output } },
  );
  expect(replyTo('openai-responses', stream).messages).toEqual([reasoning('rs_1'), said('Hi')]);
});

test.each([
  ['reasoning', [reasoning('rs_1'), reasoning('rs_2')], []],
  ['an empty message', [reasoning('rs_1'), said('')], []],
  ['a call', [reasoning('rs_1'), said('Hi'), reasoning('rs_2'), called('{')], [reasoning('rs_1'), said('Hi')]],
])('leaves no reasoning dangling when cut short in %s', (_, items, messages) => {
  expect(replyOf('max_output_tokens', ...items).messages).toEqual(messages);
});

test('drops reasoning that only refers to the server, and the id that is tied to it', () => {
  const { messages } = replyOf(undefined, { type: 'reasoning', id: 'rs_1', summary: [] }, called('{}'));
  expect(messages).toEqual([{ ...called('{}'), id: undefined }]);
});

test.each([
  ['max_messages', 'truncated'],
  ['a_new_reason', 'truncated'],
  ['content_filter', 'refused'],
  ['steered', 'paused'],
])('incomplete for %s is %s', (reason, stop) => {
  expect(replyOf(reason, called('{}'))).toMatchObject({ stop, messages: [] });
});

test('reads a refusal', () => {
  const refusal = { ...said(''), content: [{ type: 'refusal', refusal: 'No.' }] };
  expect(replyOf(undefined, refusal)).toMatchObject({ stop: 'refused', text: 'No.' });
});

test('reads a body that was not streamed', () => {
  const body = { status: 'completed', error: null, output: [said('Hi')] };
  expect(replyTo('openai-responses', JSON.stringify(body)).text).toBe('Hi');
});

test('asks the server to store nothing', () => {
  const { bodyOf } = connect('openai-responses', 'https://api.openai.com/v1');
  expect(bodyOf(requestOf([said('Hi')], { cacheKey: 'job_1' }))).toEqual({
    model: 'test-model',
    max_output_tokens: 100,
    stream: true,
    store: false,
    prompt_cache_key: 'job_1',
    instructions: 'Be brief.',
    tools: [{ type: 'function', ...TOOL, strict: false }],
    input: [said('Hi')],
  });
});
