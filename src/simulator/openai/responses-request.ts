import { z } from 'zod';
import { parseOrReject } from '../problem.ts';
import type { Block, ModelRequest } from '../prompt.ts';
import { Content, readContent, readResult, readTool } from './content.ts';

const Item = z.looseObject({ type: z.string().default('message') });
const Body = z.object({
  model: z.string().min(1),
  max_output_tokens: z.int().positive().nullish(),
  stream: z.boolean().nullish(),
  previous_response_id: z.null('The simulator stores no responses: send the whole history').optional(),
  prompt_cache_key: z.string().nullish(),
  tools: z.array(z.looseObject({ type: z.string(), name: z.string().optional() })).default([]),
  instructions: z.string().nullish(),
  input: z.union([z.string(), z.array(Item).min(1)]),
});

const Message = z.object({ role: z.enum(['system', 'developer', 'user', 'assistant']), content: Content });
const Reasoning = z.object({
  summary: z.array(z.object({ text: z.string() })),
  encrypted_content: z.string().nullish(),
});
const FunctionCall = z.object({ call_id: z.string(), name: z.string(), arguments: z.string() });
const FunctionOutput = z.object({ call_id: z.string(), output: Content });
const NamedTool = z.object({ name: z.string() });

export function readResponses(raw: Record<string, unknown>): ModelRequest {
  const { model, stream, max_output_tokens, prompt_cache_key, tools, instructions, input } = parseOrReject(Body, raw);
  const items = typeof input === 'string' ? [{ type: 'message', role: 'user', content: input }] : input;
  return {
    model,
    stream: stream ?? false,
    maxOutputTokens: max_output_tokens ?? undefined,
    cacheKey: prompt_cache_key ?? undefined,
    blocks: [
      ...tools.map((tool, index) => {
        const name = tool.type === 'function' ? parseOrReject(NamedTool, tool, `tools.${index}`).name : tool.type;
        return readTool(name, tool, index);
      }),
      ...(instructions ? readContent('system', instructions, 'input_text', 'instructions') : []),
      ...items.flatMap((item, index) => readItem(item, `input.${index}`)),
    ],
  };
}

function readItem(item: z.infer<typeof Item>, at: string): Block[] {
  switch (item.type) {
    case 'message': {
      const { role, content } = parseOrReject(Message, item, at);
      const textType = role === 'assistant' ? 'output_text' : 'input_text';
      return readContent(role === 'developer' ? 'system' : role, content, textType, at);
    }
    case 'reasoning': {
      const { summary, encrypted_content: signature } = parseOrReject(Reasoning, item, at);
      const text = summary.map((part) => part.text).join('');
      return [{ role: 'assistant', at, kind: 'thinking', text, signature: signature ?? undefined }];
    }
    case 'function_call': {
      const call = parseOrReject(FunctionCall, item, at);
      return [{ role: 'assistant', at, kind: 'call', id: call.call_id, text: call.name + call.arguments }];
    }
    case 'function_call_output': {
      const { call_id, output } = parseOrReject(FunctionOutput, item, at);
      return [readResult(call_id, output, at)];
    }
    default:
      return [{ role: 'user', at, kind: 'other', text: JSON.stringify(item) }];
  }
}
