import { isObject } from '../body.ts';
import { type EventStream, namedEvent } from '../dialect.ts';
import { deltas, type Reply, type ResponseMeta } from '../reply.ts';
import type { Tokens } from '../types.ts';

const STOP_REASONS = { done: 'end_turn', tools: 'tool_use', truncated: 'max_tokens', refused: 'refusal' } as const;

export function messageBody(meta: ResponseMeta, reply: Reply): object {
  const content = blocksOf(reply).map(({ whole }) => whole);
  return { ...emptyMessage(meta), content, stop_reason: STOP_REASONS[reply.stop], usage: usage(meta.tokens) };
}

export function streamMessage(meta: ResponseMeta): EventStream {
  return {
    // The count of output starts above zero and is later replaced, which catches a client that adds the two.
    opening: () =>
      namedEvent('message_start', {
        message: { ...emptyMessage(meta), usage: usage({ ...meta.tokens, output_tokens: 1 }) },
      }),
    content: (reply) => [
      namedEvent('ping', {}),
      ...blocksOf(reply).flatMap(({ start, pieces }, index) => [
        namedEvent('content_block_start', { index, content_block: start }),
        ...pieces.map((delta) => namedEvent('content_block_delta', { index, delta })),
        namedEvent('content_block_stop', { index }),
      ]),
    ],
    closing: (reply) =>
      namedEvent('message_delta', {
        delta: { stop_reason: STOP_REASONS[reply.stop], stop_sequence: null },
        usage: usage(meta.tokens),
      }) + namedEvent('message_stop', {}),
    failure: ({ body }) => namedEvent('error', body),
  };
}

const emptyMessage = ({ id, model }: ResponseMeta) => ({
  id: `msg_${id}`,
  type: 'message',
  role: 'assistant',
  model,
  content: [],
  stop_reason: null,
  stop_sequence: null,
});

const usage = (tokens: Tokens) => ({
  input_tokens: tokens.input_tokens,
  cache_creation_input_tokens: tokens.cache_write_tokens,
  cache_creation: { ephemeral_5m_input_tokens: tokens.cache_write_tokens, ephemeral_1h_input_tokens: 0 },
  cache_read_input_tokens: tokens.cache_read_tokens,
  output_tokens: tokens.output_tokens,
});

/** A content block, both whole and as a stream builds it up. */
interface ContentBlock {
  whole: object;
  start: object;
  pieces: object[];
}

function blocksOf({ thinking, text, calls }: Reply): ContentBlock[] {
  const blocks: ContentBlock[] = [];
  if (thinking) {
    blocks.push({
      whole: { type: 'thinking', thinking: thinking.text, signature: thinking.signature },
      start: { type: 'thinking', thinking: '', signature: '' },
      pieces: [
        ...deltas(thinking.text).map((piece) => ({ type: 'thinking_delta', thinking: piece })),
        { type: 'signature_delta', signature: thinking.signature },
      ],
    });
  }
  if (text) {
    blocks.push({
      whole: { type: 'text', text },
      start: { type: 'text', text: '' },
      pieces: deltas(text).map((piece) => ({ type: 'text_delta', text: piece })),
    });
  }
  for (const { id, name, arguments: json } of calls) {
    blocks.push({
      whole: { type: 'tool_use', id, name, input: inputOf(json) },
      start: { type: 'tool_use', id, name, input: {} },
      pieces: ['', ...deltas(json)].map((piece) => ({ type: 'input_json_delta', partial_json: piece })),
    });
  }
  return blocks;
}

/** A message that is not streamed cannot carry broken arguments, so they become an empty object. */
function inputOf(json: string): object {
  try {
    const input: unknown = JSON.parse(json);
    return isObject(input) ? input : {};
  } catch {
    return {};
  }
}
