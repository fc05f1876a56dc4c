// Word processors and chat programs turn straight quotes into curly ones, which no format treats as quotes.
import { excerpt, ParseError } from './parse-error.ts';

const CURLY_QUOTED = /^(?:[“”„]([^“”„]*)[“”]|[‘’]((?:[^‘’]|(?<=\p{L})’(?=\p{L})){0,4096})’|«([^«»]*)»)$/u;
const STRAIGHT_QUOTED = /^(?:"([^"]*)"|'([^']*)'|`([^`]*)`)$/;
const OPENS = /^(?:[“„][^“”]*|‘[^’]*)$/;
const CLOSES = /^(?:[^“”„]*[“”]|[^‘]*’)$/;

const insideOf = (quoted: RegExp, text: string): string | undefined =>
  quoted
    .exec(text)
    ?.slice(1)
    .find((inside) => inside !== undefined);

/** Removes curly quotes that enclose the whole text. */
export const withoutCurlyQuotes = (text: string): string => insideOf(CURLY_QUOTED, text) ?? text;

/** Removes quotes of any kind, or backticks, that enclose the whole text. */
export const withoutQuotes = (text: string): string => insideOf(STRAIGHT_QUOTED, text) ?? withoutCurlyQuotes(text);

/** Throws if a delimiter has split text between curly quotes into several of these values. */
export function rejectSplitQuotation(line: number, values: string[]): void {
  const start = values.findIndex((value) => OPENS.test(value));
  if (start < 0 || !values.slice(start + 1).some((value) => CLOSES.test(value))) return;
  throw new ParseError(
    line,
    `Curly quotes do not hold text together, so ${excerpt(values[start] ?? '')} is a value by itself. Use straight quotes`,
  );
}
