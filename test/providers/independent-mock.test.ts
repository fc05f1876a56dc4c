import { LLMock } from '@copilotkit/aimock';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { APIS } from '../../src/jobs/conversation/conversation.ts';
import { historyOf } from '../../src/providers/dialects/dialects.ts';
import { connect } from './support.ts';

const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 3 });

beforeAll(async () => {
  mock.onToolResult('call_b', { content: 'Both read, 完了' });
  mock.onMessage('read both', {
    reasoning: 'I need two files',
    content: 'Reading',
    toolCalls: [
      { id: 'call_a', name: 'read_file', arguments: '{"path":"a.ts"}' },
      { id: 'call_b', name: 'read_file', arguments: '{"path":"b.ts"}' },
    ],
  });
  mock.onMessage('ramble', { content: 'On and on', finishReason: 'length' });
  mock.onMessage('throttle', { error: { type: 'rate_limit_error', message: 'Too fast' }, status: 429 });
  mock.onMessage(
    'break off',
    { content: 'A reply that never gets to its end' },
    { truncateAfterChunks: 3, latency: 1 },
  );
  await mock.start();
});
afterAll(() => mock.stop());

describe.each(APIS)('%s against aimock', (api) => {
  const history = historyOf(api);
  const ask = (text: string) => connect(api, mock.url).call({}, history.userMessage(text));

  test('runs a turn of tool calls and sends the results back', async () => {
    const first = await ask('read both');
    if (!first.ok) throw new Error(first.failure.message);
    const { text, toolCalls } = history.read(first.reply.messages);
    expect([first.reply.stop, text]).toEqual(['complete', 'Reading']);
    expect(toolCalls).toEqual([
      { id: 'call_a', name: 'read_file', input: { path: 'a.ts' } },
      { id: 'call_b', name: 'read_file', input: { path: 'b.ts' } },
    ]);
    expect(first.metering).toBeDefined();

    const results = history.toolResults(toolCalls.map(({ id }) => ({ id, content: 'text', isError: false })));
    const second = await connect(api, mock.url).call({}, [
      ...history.userMessage('read both'),
      ...first.reply.messages,
      ...results,
    ]);
    expect(second.ok && history.read(second.reply.messages)).toEqual({ text: 'Both read, 完了', toolCalls: [] });
  });

  test('sees the output cap', async () => {
    expect(await ask('ramble')).toMatchObject({ reply: { stop: 'truncated' } });
  });

  test('classifies a 429', async () => {
    expect(await ask('throttle')).toMatchObject({ started: false, failure: { class: 'rate', status: 429 } });
  });

  test('does not take a cut stream for a reply', async () => {
    expect(await ask('break off')).toMatchObject({ started: true, failure: { class: 'transient' } });
  });
});
