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

/** Rewrites Zod's messages, which name JavaScript types, to say what to write in TOML. */
const rewordForToml = (detail: string): string =>
  detail
    .replace(/^Invalid input: expected (\w+), received (\w+)$/, (whole, expected: string, received: string) =>
      TYPES[expected] ? `${received === 'undefined' ? 'This key is required. ' : ''}Give ${TYPES[expected]}` : whole,
    )
    .replace(/^Invalid option: expected (one of .*)$/, (_, choices: string) => `Give ${choices.replaceAll('|', ', ')}`)
    .replace(/: expected (?:number|int) to be >=/, '. Give at least ')
    .replace(/: expected (?:number|int) to be >/, '. Give more than ')
    .replace(/: expected (?:number|int) to be <=/, '. Give at most ');

/** How many leading segments of `path` exist in `value`. */
function matchedDepth(value: unknown, [first, ...rest]: PropertyKey[]): number {
  if (first === undefined || typeof value !== 'object' || value === null || !Object.hasOwn(value, first)) return 0;
  return 1 + matchedDepth(Reflect.get(value, first), rest);
}

/** Parses the first `count` lines, dropping any value that is unfinished at their end. */
function parsePrefix(lines: string[], count: number): { table: unknown; count: number } {
  for (; count > 0; count -= 1) {
    try {
      return { table: parse(lines.slice(0, count).join('\n')), count };
    } catch {}
  }
  return { table: {}, count };
}

/**
 * Finds the line that sets `path`, or the line of its table if the key is missing. The TOML parser keeps no positions,
 * so this bisects for the shortest prefix of the file that contains the key. That works however the key is written.
 */
function findLine(lines: string[], path: PropertyKey[]): number | undefined {
  const depthAt = (count: number): number => matchedDepth(parsePrefix(lines, count).table, path);
  const whole = depthAt(lines.length);
  if (whole === 0) return undefined;
  let [without, within] = [0, lines.length];
  while (within - without > 1) {
    const middle = Math.floor((without + within) / 2);
    if (depthAt(middle) === whole) within = middle;
    else without = middle;
  }
  return parsePrefix(lines, without).count + 1;
}

/** Builds an error that gives each issue's line and key. It never quotes a line, which might hold a pasted API key. */
export function invalidFileError(file: string, text: string, issues: ValidationIssue[]): SetupError {
  const lines = text.split('\n');
  const located = issues
    .map(({ path, detail }) => ({
      line: findLine(lines, path),
      message: `${path.join('.')}: ${rewordForToml(detail)}`,
    }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .map(({ line, message }) => (line ? `line ${line}, ${message}` : message));
  return new SetupError([`${file} is invalid:`, ...located].join('\n  '));
}
