import type { ToolResult } from '../jobs/conversation.ts';
import { asObjects, asString } from './json.ts';

/** The text of a message's content, which every dialect allows to be a string or a list of parts. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  return asObjects(content)
    .map((part) => asString(part.text) || asString(part.refusal))
    .join('');
}

/** Providers reject blank text, and the lone surrogate that clipping a tool's output can leave. */
export const sendable = (text: string): string => (/\S/.test(text) ? text.toWellFormed() : '(empty)');

/** A tool's result for the dialects that have no error flag. */
export function flagged({ content, isError }: ToolResult): string {
  return isError && !/^error\b/i.test(content) ? `Error: ${sendable(content)}` : sendable(content);
}

/** A history as labelled paragraphs. Entries with no text are left out. */
export const paragraphs = (entries: [label: string, text: string][]): string =>
  entries
    .filter(([, text]) => text !== '')
    .map(([label, text]) => `[${label}]\n${text}`)
    .join('\n\n');
