import { isObject } from '../body.ts';
import type { EventStream } from '../dialect.ts';
import { deltas, type Reply, type ResponseMeta } from '../reply.ts';
import type { Tokens } from '../types.ts';

const FINISH_REASONS = { done: 'stop', tools: 'tool_calls', truncated: 'length', refused: 'content_filter' } as const;

export function completionBody(meta: ResponseMeta, { thinking, text, calls, stop }: Reply): object {
  const message = {
    role: 'assistant',
    content: text || null,
    refusal: null,
    reasoning_content: thinking?.text,
    tool_calls: calls.length
      ? calls.map(({ id, ...called }) => ({ id, type: 'function', function: called }))
      : undefined,
  };
  return {
    ...identity(meta, 'chat.completion'),
    choices: [{ index: 0, message, logprobs: null, finish_reason: FINISH_REASONS[stop] }],
    usage: usage(meta.tokens),
  };
}

export function streamCompletion(
  meta: ResponseMeta,
  { stream_options: options }: Record<string, unknown>,
): EventStream {
  const wantsUsage = isObject(options) && options.include_usage === true;
  const chunk = (fields: object) => data({ ...identity(meta, 'chat.completion.chunk'), ...fields });
  const delta = (fields: object, finishReason: string | null = null) =>
    chunk({
      choices: [{ index: 0, delta: fields, finish_reason: finishReason }],
      usage: wantsUsage ? null : undefined,
    });

  return {
    opening: () => delta({ role: 'assistant', content: '' }),
    content: ({ thinking, text, calls }) => [
      ...deltas(thinking?.text ?? '').map((piece) => delta({ reasoning_content: piece })),
      ...deltas(text).map((piece) => delta({ content: piece })),
      ...calls.flatMap(({ id, name, arguments: json }, index) => [
        delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
        ...deltas(json).map((piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
    ],
    closing({ stop }) {
      const metering = wantsUsage ? chunk({ choices: [], usage: usage(meta.tokens) }) : '';
      return `${delta({}, FINISH_REASONS[stop])}${metering}data: [DONE]\n\n`;
    },
    failure: ({ body }) => data(body),
  };
}

const data = (value: object): string => `data: ${JSON.stringify(value)}\n\n`;

const identity = ({ id, created, model }: ResponseMeta, object: string) => ({
  id: `chatcmpl-${id}`,
  object,
  created,
  model,
});

function usage({ input_tokens, cache_read_tokens, cache_write_tokens, output_tokens }: Tokens): object {
  const prompt = input_tokens + cache_read_tokens + cache_write_tokens;
  return {
    prompt_tokens: prompt,
    completion_tokens: output_tokens,
    total_tokens: prompt + output_tokens,
    prompt_tokens_details: { cached_tokens: cache_read_tokens, cache_write_tokens },
  };
}
