import { parse } from 'smol-toml';
import type { ValidationIssue } from '../jobs/validation.ts';
import { SetupError } from './setup-error.ts';

const TYPES: Record<string, string> = {
  string: 'text in quotes',
  number: 'a number, without quotes',
  int: 'a whole number',
  boolean: 'true or false, without quotes',
  array: 'a list in square brackets',
  object: 'a table',
  record: 'a table',
};

/** The schema library speaks of JavaScript's types. Someone who edits TOML needs to know what to write. */
const inPlainWords = (detail: string): string =>
  detail
    .replace(/^Invalid input: expected (\w+), received (\w+)$/, (whole, wanted: string, got: string) =>
      TYPES[wanted] ? `${got === 'undefined' ? 'It is missing. ' : ''}Give ${TYPES[wanted]}` : whole,
    )
    .replace(/^Invalid option: expected (one of .*)$/, (_, choices: string) => `Give ${choices.replaceAll('|', ', ')}`)
    .replace(/: expected (?:number|int) to be >=/, '. Give at least ')
    .replace(/: expected (?:number|int) to be >/, '. Give more than ')
    .replace(/: expected (?:number|int) to be <=/, '. Give at most ');

/** How many parts of `path` lead somewhere in `value`. */
function reach(value: unknown, [first, ...rest]: PropertyKey[]): number {
  if (first === undefined || typeof value !== 'object' || value === null || !Object.hasOwn(value, first)) return 0;
  return 1 + reach(Reflect.get(value, first), rest);
}

/** What the first lines say, less a value that is still open at their end. */
function headOf(lines: string[], count: number): { table: unknown; count: number } {
  for (; count > 0; count -= 1) {
    try {
      return { table: parse(lines.slice(0, count).join('\n')), count };
    } catch {}
  }
  return { table: {}, count };
}

/**
 * The line that sets `path`, or its table if it is missing. The parser keeps no positions, so this bisects for the
 * shortest start of the file that has it, which is right however the key is written.
 */
function lineOf(lines: string[], path: PropertyKey[]): number | undefined {
  const reachOf = (count: number): number => reach(headOf(lines, count).table, path);
  const whole = reachOf(lines.length);
  if (whole === 0) return undefined;
  let [without, within] = [0, lines.length];
  while (within - without > 1) {
    const middle = Math.floor((without + within) / 2);
    if (reachOf(middle) === whole) within = middle;
    else without = middle;
  }
  return headOf(lines, without).count + 1;
}

/** Names each fault's line and key. It never quotes a line, where someone may have pasted a key. */
export function issuesIn(file: string, text: string, issues: ValidationIssue[]): SetupError {
  const lines = text.split('\n');
  const placed = issues
    .map(({ path, detail }) => ({ line: lineOf(lines, path), words: `${path.join('.')}: ${inPlainWords(detail)}` }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .map(({ line, words }) => (line ? `line ${line}, ${words}` : words));
  return new SetupError([`${file} needs mending:`, ...placed].join('\n  '));
}
