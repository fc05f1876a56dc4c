import { z } from 'zod';
import { CacheControl, ttlMs } from '../cache-control.ts';
import { ProblemError, parseOrReject } from '../problem.ts';
import type { Block, ModelRequest } from '../prompt.ts';

const Part = z.looseObject({ type: z.string(), cache_control: CacheControl });
const Content = z.union([z.string(), z.array(Part)]);
const Body = z.object({
  model: z.string().min(1),
  max_tokens: z.int().positive(),
  stream: z.boolean().default(false),
  cache_control: CacheControl,
  tools: z.array(z.looseObject({ name: z.string(), cache_control: CacheControl })).default([]),
  system: Content.default([]),
  messages: z.array(z.object({ role: z.enum(['user', 'assistant', 'system']), content: Content })).min(1),
});

const Text = z.object({ text: z.string() });
const Thinking = z.object({ thinking: z.string(), signature: z.string() });
const ToolUse = z.object({ id: z.string(), name: z.string(), input: z.record(z.string(), z.unknown()) });
const ToolResult = z.object({
  tool_use_id: z.string(),
  content: Content.default([]),
  is_error: z.boolean().default(false),
});

export function readMessages(raw: Record<string, unknown>): ModelRequest {
  const body = parseOrReject(Body, raw);
  const blocks = [
    ...body.tools.map(({ cache_control, ...tool }, index): Block => {
      const text = JSON.stringify(tool);
      return {
        role: 'system',
        kind: 'tool',
        name: tool.name,
        text,
        at: `tools.${index}`,
        cacheForMs: ttlMs(cache_control),
      };
    }),
    ...readContent('system', body.system, 'system'),
    ...body.messages.flatMap(({ role, content }, index) => {
      if (content.length === 0) throw new ProblemError({ kind: 'empty_content', at: `messages.${index}` });
      return readContent(role, content, `messages.${index}.content`);
    }),
  ];

  const last = blocks.at(-1);
  if (last) last.cacheForMs ??= ttlMs(body.cache_control);
  return { model: body.model, stream: body.stream, maxOutputTokens: body.max_tokens, blocks };
}

function readContent(role: Block['role'], content: z.infer<typeof Content>, at: string): Block[] {
  if (content === '') return [];
  const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  return parts.map((part, index) => readPart(role, part, `${at}.${index}`));
}

function readPart(role: Block['role'], { cache_control, ...part }: z.infer<typeof Part>, at: string): Block {
  const cacheForMs = ttlMs(cache_control);
  const requireRole = (owner: Block['role']) => {
    if (role === owner) return;
    throw new ProblemError({
      kind: 'malformed',
      at,
      detail: `\`${part.type}\` blocks can only be in \`${owner}\` messages`,
    });
  };

  switch (part.type) {
    case 'text': {
      const { text } = parseOrReject(Text, part, at);
      if (!text.trim()) throw new ProblemError({ kind: 'empty_text', at });
      return { role, at, cacheForMs, kind: 'text', text };
    }
    case 'thinking': {
      requireRole('assistant');
      if (cache_control)
        throw new ProblemError({ kind: 'malformed', at, detail: '`thinking` takes no `cache_control`' });
      const { thinking, signature } = parseOrReject(Thinking, part, at);
      return { role, at, kind: 'thinking', text: thinking, signature: signature };
    }
    case 'tool_use': {
      requireRole('assistant');
      const { id, name, input } = parseOrReject(ToolUse, part, at);
      return { role, at, cacheForMs, kind: 'call', id, text: name + JSON.stringify(input) };
    }
    case 'tool_result': {
      requireRole('user');
      const { tool_use_id: id, content, is_error: isError } = parseOrReject(ToolResult, part, at);
      const inner = typeof content === 'string' ? [] : readContent(role, content, `${at}.content`);
      const text = typeof content === 'string' ? content : inner.map((block) => block.text).join('\n');
      if (isError && !text) throw new ProblemError({ kind: 'empty_content', at });
      return { role, at, cacheForMs: cacheForMs ?? inner.at(-1)?.cacheForMs, kind: 'result', id, isError, text };
    }
    default:
      return { role, at, cacheForMs, kind: 'other', text: JSON.stringify(part) };
  }
}
