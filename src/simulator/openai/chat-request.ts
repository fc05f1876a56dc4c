import { z } from 'zod';
import { ProblemError, parseOrReject } from '../problem.ts';
import type { Block, ModelRequest } from '../prompt.ts';
import { Content, readContent, readResult, readTool } from './content.ts';

const ToolCall = z.object({
  id: z.string(),
  type: z.literal('function'),
  function: z.object({ name: z.string(), arguments: z.string() }),
});
const Assistant = z.object({
  role: z.literal('assistant'),
  content: Content.nullish(),
  reasoning_content: z.string().nullish(),
  tool_calls: z.array(ToolCall).min(1).nullish(),
});
const Message = z.discriminatedUnion('role', [
  z.object({ role: z.enum(['system', 'developer', 'user']), content: Content }),
  z.object({ role: z.literal('tool'), tool_call_id: z.string(), content: Content }),
  Assistant,
]);
const Body = z.object({
  model: z.string().min(1),
  max_completion_tokens: z.int().positive().nullish(),
  max_tokens: z.int().positive().nullish(),
  stream: z.boolean().nullish(),
  prompt_cache_key: z.string().nullish(),
  tools: z.array(z.object({ type: z.literal('function'), function: z.looseObject({ name: z.string() }) })).default([]),
  messages: z.array(Message).min(1),
});

export function readChat(raw: Record<string, unknown>): ModelRequest {
  const body = parseOrReject(Body, raw);
  return {
    model: body.model,
    stream: body.stream ?? false,
    maxOutputTokens: body.max_completion_tokens ?? body.max_tokens ?? undefined,
    cacheKey: body.prompt_cache_key ?? undefined,
    blocks: [
      ...body.tools.map((tool, index) => readTool(tool.function.name, tool.function, index)),
      ...body.messages.flatMap((message, index) => readMessage(message, `messages.${index}`)),
    ],
  };
}

function readMessage(message: z.infer<typeof Message>, at: string): Block[] {
  if (message.role === 'assistant') return readAssistant(message, at);
  if (message.role === 'tool') return [readResult(message.tool_call_id, message.content, at)];
  return readContent(message.role === 'user' ? 'user' : 'system', message.content, 'text', at);
}

function readAssistant(message: z.infer<typeof Assistant>, at: string): Block[] {
  const { role, content, reasoning_content: thinking, tool_calls: calls } = message;
  if (!content?.length && !calls) throw new ProblemError({ kind: 'empty_content', at });
  const blocks: Block[] = thinking ? [{ role, at, kind: 'thinking', text: thinking, signature: undefined }] : [];
  if (content?.length) blocks.push(...readContent(role, content, 'text', at));
  for (const { id, function: called } of calls ?? []) {
    blocks.push({ role, at, kind: 'call', id, text: called.name + called.arguments });
  }
  return blocks;
}
