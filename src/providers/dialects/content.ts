import type { MessagePart, ToolResult } from '../../jobs/conversation.ts';
import { asObjects, asString } from '../json.ts';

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

const labelOf = ({ kind, name = '' }: MessagePart): string =>
  ({ text: name, tool_call: `tool call: ${name}`, tool_result: 'tool result', tool_error: 'tool error' })[kind];

/** A history as labelled paragraphs. Passages with no text are left out. */
export const paragraphs = (parts: MessagePart[]): string =>
  parts
    .filter(({ text }) => text !== '')
    .map((part) => `[${labelOf(part)}]\n${part.text}`)
    .join('\n\n');
