// An agent that lacks Sluice's answer tools, such as an agent CLI, says the same things in its final text.
import type { Answer } from '../jobs/answer.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { isObject, parseJson } from '../providers/json.ts';

const NO_CHANGE_MARKER = 'NO_CHANGE_NEEDED';
/** Models often make the marker bold, a heading or code. */
const NO_CHANGE_LINE = new RegExp(`^[ \\t*_#\`]*${NO_CHANGE_MARKER}`, 'm');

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
  no_change_needed: NO_CHANGE_LINE.test(text) || undefined,
});

/** The data that the agent submitted, or else the JSON object that its text ends with, in a code fence or not. */
export function dataOf({ data, text }: Answer): Record<string, unknown> | undefined {
  if (data) return data;
  const body = text.trim().replace(/```$/, '');
  const value = parseJson(body.slice(startOfLastObject(body)));
  return isObject(value) ? value : undefined;
}

/** Matches braces from the end, because the text before the object may have braces and quotes of its own. */
function startOfLastObject(text: string): number {
  let [depth, isInString] = [0, false];
  for (let at = text.length - 1; at > 0; at--) {
    // Read backwards, a quote inside a string is the one that opens it, unless it is escaped.
    if (text[at] === '"') isInString = !isInString || text[at - 1] === '\\';
    else if (!isInString && text[at] === '}') depth += 1;
    else if (!isInString && text[at] === '{' && --depth === 0) return at;
  }
  return 0;
}
