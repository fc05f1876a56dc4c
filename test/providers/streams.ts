import type { Api } from '../../src/jobs/conversation/conversation.ts';
import { sse } from './support.ts';

export const messageStart = {
  type: 'message_start',
  message: {
    usage: { input_tokens: 10, cache_read_input_tokens: 20, cache_creation_input_tokens: 30, output_tokens: 1 },
  },
};
export const start = (index: number, content_block: object) => ({ type: 'content_block_start', index, content_block });
export const delta = (index: number, delta: object) => ({ type: 'content_block_delta', index, delta });
export const anthropicStream = (stop_reason: string, ...events: object[]) =>
  sse(
    messageStart,
    ...events,
    { type: 'message_delta', delta: { stop_reason }, usage: { input_tokens: null, output_tokens: 40 } },
    { type: 'message_stop' },
  );

export const chunk = (delta: object, finish_reason: string | null = null) => ({ choices: [{ delta, finish_reason }] });
export const chatStream = (finish: string, ...deltas: object[]) =>
  `${sse(...deltas.map((each) => chunk(each)), chunk({}, finish), {
    choices: [],
    usage: {
      prompt_tokens: 60,
      prompt_tokens_details: { cached_tokens: 20, cache_write_tokens: 30 },
      completion_tokens: 40,
    },
  })}data: [DONE]\n\n`;

export const reasoning = (id: string) => ({ type: 'reasoning', id, summary: [], encrypted_content: `sealed ${id}` });
export const said = (text: string) => ({
  type: 'message',
  id: 'msg_1',
  role: 'assistant',
  phase: 'commentary',
  content: [{ type: 'output_text', text }],
});
export const called = (written: string) => ({
  type: 'function_call',
  id: 'fc_1',
  call_id: 'call_1',
  name: 'read_file',
  arguments: written,
});
export const responsesStream = (incomplete: string | undefined, ...output: object[]) =>
  sse(...output.map((item, output_index) => ({ type: 'response.output_item.done', output_index, item })), {
    type: incomplete ? 'response.incomplete' : 'response.completed',
    response: {
      output,
      incomplete_details: incomplete && { reason: incomplete },
      usage: {
        input_tokens: 60,
        input_tokens_details: { cached_tokens: 20, cache_write_tokens: 30 },
        output_tokens: 40,
      },
    },
  });

/** What every stream above reports, each in its own convention. */
export const TOKENS = { input_tokens: 10, cache_read_tokens: 20, cache_write_tokens: 30, output_tokens: 40 };
export const TEXT = 'Voilà 你好 🌊';

/** The same turn in each dialect: thinking, `TEXT`, and a call with these arguments. */
export function turn(api: Api, written = '{"path":"é.ts"}', cutShort = false): string {
  const [head, tail] = [written.slice(0, 5), written.slice(5)];
  if (api === 'openai-responses') {
    return responsesStream(cutShort ? 'max_output_tokens' : undefined, reasoning('rs_1'), said(TEXT), called(written));
  }
  if (api === 'openai-chat') {
    return chatStream(
      cutShort ? 'length' : 'tool_calls',
      { role: 'assistant', reasoning_content: 'private' },
      { content: TEXT },
      { tool_calls: [{ index: 0, id: 'call_1', function: { name: 'read_file', arguments: head } }] },
      { tool_calls: [{ index: 0, function: { arguments: tail } }] },
    );
  }
  return anthropicStream(
    cutShort ? 'max_tokens' : 'tool_use',
    start(0, { type: 'thinking', thinking: '', signature: '' }),
    delta(0, { type: 'thinking_delta', thinking: 'private' }),
    delta(0, { type: 'signature_delta', signature: 'signed' }),
    start(1, { type: 'text', text: '' }),
    delta(1, { type: 'text_delta', text: TEXT }),
    start(2, { type: 'tool_use', id: 'call_1', name: 'read_file', input: {} }),
    delta(2, { type: 'input_json_delta', partial_json: head }),
    delta(2, { type: 'input_json_delta', partial_json: tail }),
  );
}
