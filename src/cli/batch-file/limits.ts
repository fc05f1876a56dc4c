// A parsed file takes many times its size in memory, so each limit is checked before or during parsing.
import { LIMITS } from '../../jobs/limits.ts';
import { ParseError } from './parse-error.ts';

export const MAX_FILE_BYTES = LIMITS.bodyBytes;
export const MAX_LINES = 2_000_000;
/** In JSON and CSV. */
const MAX_VALUES = 2_000_000;
/** In CSV. The longest prompt fits twice. */
export const MAX_LINE_LENGTH = 2 * LIMITS.promptLength;
/** Names, values, punctuation, line breaks and runs of spaces. Each takes about 300 bytes of memory. */
export const MAX_YAML_TOKENS = 4_000_000;

export function tooLargeError(max: number, unit: string, advice = 'Split it, or use `for_each`'): ParseError {
  return new ParseError(undefined, `A batch file can have at most ${max.toLocaleString('en')} ${unit}. ${advice}`);
}

export function checkJobCount(count: number): void {
  if (count > LIMITS.jobsPerBatch) throw tooLargeError(LIMITS.jobsPerBatch, 'jobs', 'Split it');
}

export function checkValueCount(count: number): void {
  if (count > MAX_VALUES) throw tooLargeError(MAX_VALUES, 'values', 'Split it, or put shared fields in `defaults`');
}

/** Counts a byte, and stops once the count is over `max`. */
function isMoreFrequentThan(max: number, bytes: Buffer, byte: number): boolean {
  let count = 0;
  for (let at = bytes.indexOf(byte); at >= 0 && count <= max; at = bytes.indexOf(byte, at + 1)) count++;
  return count > max;
}

export function checkSize(bytes: Buffer): void {
  if (bytes.length > MAX_FILE_BYTES) throw tooLargeError(MAX_FILE_BYTES / 2 ** 20, 'MiB');
  if ([0x0a, 0x0d].some((lineEnd) => isMoreFrequentThan(MAX_LINES, bytes, lineEnd)))
    throw tooLargeError(MAX_LINES, 'lines');
}
