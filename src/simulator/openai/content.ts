import { z } from 'zod';
import { ProblemError } from '../problem.ts';
import type { Block } from '../prompt.ts';

export const Content = z.union([z.string(), z.array(z.looseObject({ type: z.string(), text: z.string().optional() }))]);
type Content = z.infer<typeof Content>;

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
    return { role, at: partAt, kind: 'text', text: part.text };
  });
}

export function readResult(id: string, content: Content, at: string): Block {
  const text = typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('\n');
  return { role: 'user', at, kind: 'result', id, text, isError: /^error\b/i.test(text) };
}

export function readTool(name: string, definition: object, index: number): Block {
  return { role: 'system', at: `tools.${index}`, kind: 'tool', name, text: JSON.stringify(definition) };
}
