import type { MessagePart, ToolResult } from '../../jobs/conversation/conversation.ts';
import { asObjects, asString } from '../json.ts';

/** The text of a message's content, which every dialect allows to be a string or a list of parts. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  return asObjects(content)
    .map((part) => asString(part.text) || asString(part.refusal))
    .join('');
}

/**
 * Makes text safe to send. Providers reject blank text, and the lone surrogate that truncating a tool's output can
 * leave.
 */
export const sendableText = (text: string): string => (/\S/.test(text) ? text.toWellFormed() : '(empty)');

/** A tool's result for the dialects that have no error flag. */
export function withErrorPrefix({ content, isError }: ToolResult): string {
  return isError && !/^error\b/i.test(content) ? `Error: ${sendableText(content)}` : sendableText(content);
}

const labelOf = ({ kind, name = '' }: MessagePart): string =>
  ({ text: name, tool_call: `tool call: ${name}`, tool_result: 'tool result', tool_error: 'tool error' })[kind];

/** Message parts as labelled paragraphs. Parts with no text are left out. */
export const renderParts = (parts: MessagePart[]): string =>
  parts
    .filter(({ text }) => text !== '')
    .map((part) => `[${labelOf(part)}]\n${part.text}`)
    .join('\n\n');
