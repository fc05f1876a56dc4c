import { z } from 'zod';
import { CacheControl, ttlMs } from '../cache-control.ts';
import { ProblemError } from '../problem.ts';
import type { Block } from '../prompt.ts';

const Part = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  cache_control: CacheControl,
  prompt_cache_breakpoint: z.object({ mode: z.literal('explicit') }).optional(),
});
export const Content = z.union([z.string(), z.array(Part)]);
type Content = z.infer<typeof Content>;

const marksOf = (part: z.infer<typeof Part> | undefined): Pick<Block, 'cacheForMs' | 'isBreakpoint'> => ({
  cacheForMs: ttlMs(part?.cache_control),
  isBreakpoint: part?.prompt_cache_breakpoint !== undefined,
});

/** `textType` is what the format calls a text part in a message of this role. */
export function readContent(role: Block['role'], content: Content, textType: string, at: string): Block[] {
  if (content.length === 0) throw new ProblemError({ kind: 'empty_content', at });
  const parts = typeof content === 'string' ? [{ type: textType, text: content }] : content;
  return parts.map((part, index) => {
    const partAt = `${at}.content.${index}`;
    if (part.text === undefined) return { role, at: partAt, kind: 'other', text: JSON.stringify(part) };
    if (part.type !== textType) {
      throw new ProblemError({ kind: 'malformed', at: `${partAt}.type`, detail: `Expected '${textType}'` });
    }
    if (!part.text) throw new ProblemError({ kind: 'empty_text', at: partAt });
    return { role, at: partAt, kind: 'text', text: part.text, ...marksOf(part) };
  });
}

export function readResult(id: string, content: Content, at: string): Block {
  const text = typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('\n');
  const marks = marksOf(typeof content === 'string' ? undefined : content.at(-1));
  return { role: 'user', at, kind: 'result', id, text, isError: /^error\b/i.test(text), ...marks };
}

export function readTool(name: string, definition: object, index: number): Block {
  return { role: 'system', at: `tools.${index}`, kind: 'tool', name, text: JSON.stringify(definition) };
}
