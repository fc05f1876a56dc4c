import { asObject, parseJson } from '../../providers/json.ts';
import type { Refusal } from './format.ts';

export interface ErrorCodes {
  /** The fields of the response that hold the code, which is 0 for a success, and the message. */
  fields: [code: string, message: string];
  /** The codes that refuse one message, and not every message. */
  aboutMessage: number[];
  hints: Record<number, string>;
}

/** Reads the response of a service that answers 200, and reports a failure with a code in the body. */
export function refusalByCode(body: string, { fields, aboutMessage, hints }: ErrorCodes): Refusal | undefined {
  const response = asObject(parseJson(body));
  const [code, message] = fields.map((field) => response[field]);
  if (code === 0) return undefined;
  if (typeof code !== 'number')
    return { error: `The response has no "${fields[0]}". Check the URL and the format.`, isAboutMessage: false };
  return {
    error: [`Error ${code}: ${String(message)}.`, hints[code]].filter(Boolean).join(' '),
    isAboutMessage: aboutMessage.includes(code),
  };
}
