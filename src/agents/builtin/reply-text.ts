// Recognises replies that look like a final answer to the provider's API, and are not one.

/** How models' chat templates start a tool call. A server that fails to parse one passes it on as text. */
const TOOL_CALL_MARKUP =
  /^\s*(<\/?(\w+:)?(tool_calls?|tool_use|tool_code|function_calls?|invoke)\b|<function[= ]|\[TOOL_CALLS\]|<\|(python_tag|tool_call|tool_calls_section_begin|channel)\|?>|<｜tool▁call|```(tool_call|tool_code))/i;

/** A JSON tool call is short up to its name, so only this much of a line is searched. */
const HEAD_LENGTH = 300;
/** A model may write a sentence or two before a tool call. After more text, the call is likely to be a quotation. */
const MAX_LEAD_IN_LINES = 4;

/** Removes the reasoning that some servers leave in the text. Its opening tag may be in the prompt, or never closed. */
function withoutThinking(text: string): string {
  const parts = text.split(/<\/(?:think|thinking|reasoning)>/i);
  const rest = (parts.at(-1) ?? '').trim();
  return /^<(think|thinking|reasoning)>/i.test(rest) ? '' : rest;
}

export const isOnlyThinking = (text: string): boolean => text.trim() !== '' && withoutThinking(text) === '';

/** Whether the reply ends as a call of one of `tools`, written as markup, as JSON or as a function call. */
export function isToolCallAsText(text: string, tools: string[]): boolean {
  const lines = withoutThinking(text)
    .split('\n')
    .filter((line) => line.trim() !== '');
  if (!/([>\]})]|```)\s*$/.test(lines.at(-1)?.slice(-20) ?? '')) return false;
  return lines.slice(0, MAX_LEAD_IN_LINES + 1).some((line, i) => {
    const head = [line, ...lines.slice(i + 1, i + 5)].join('\n').slice(0, HEAD_LENGTH).trimStart();
    const [, name = ''] =
      /^[[{][^]*?"(?:name|tool|tool_name|function|action)"\s*:\s*"(?:functions\.)?(\w+)"/.exec(head) ??
      /^\[?(?:functions\.)?(\w+)\((?:\s*\{|\s*\w+\s*=)/.exec(head) ??
      /^<(\w+)>/.exec(head) ??
      [];
    return tools.includes(name) || TOOL_CALL_MARKUP.test(head) || (i === 0 && /<tool_call>\s*\{/.test(head));
  });
}

/** Whether the reply ends by asking something, perhaps with a list of choices after the question. */
export function endsWithQuestion(text: string): boolean {
  const lines = withoutThinking(text)
    .split('\n')
    .map((line) => line.trim());
  const last = lines.findLast((line, i) => line !== '' && (i === 0 || !/^([-*•]|\w[.)])\s/.test(line))) ?? '';
  return /[?？][*_"')\s]*$/.test(last.slice(-20));
}
