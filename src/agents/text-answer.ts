// An agent that lacks Sluice's answer tools, such as an agent CLI, says the same things in its final text.
import type { Answer } from '../jobs/answer.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { isObject, parseJson } from '../providers/json.ts';

const NO_CHANGE_MARKER = 'NO_CHANGE_NEEDED';

export const HOW_TO_SAY_NO_CHANGE = `If the task needs no change, start a line of your final answer with ${NO_CHANGE_MARKER} and give the reason.`;

export const howToSubmitAsText = (schema: object): string =>
  `End your final answer with one JSON object that fits this JSON Schema:\n${JSON.stringify(schema)}`;

/** What an agent CLI must know about its final answer. */
export const answerInstructions = ({ changes, output_schema }: JobSpec): string[] => [
  ...(changes === 'expected' ? [HOW_TO_SAY_NO_CHANGE] : []),
  ...(output_schema ? [howToSubmitAsText(output_schema)] : []),
];

export const answerFromText = (text: string): Answer => ({
  text,
  no_change_needed: text.split('\n').some((line) => line.trimStart().startsWith(NO_CHANGE_MARKER)) || undefined,
});

/** The data that the agent submitted, or else the JSON object that its text ends with, in a code fence or not. */
export function dataOf({ data, text }: Answer): Record<string, unknown> | undefined {
  if (data) return data;
  const body = text.trim().replace(/```$/, '');
  const starts = [body.lastIndexOf('\n{'), body.indexOf('\n{'), body.indexOf('{')].filter((start) => start >= 0);
  return starts.map((start) => parseJson(body.slice(start))).find(isObject);
}
