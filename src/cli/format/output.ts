import { CONTROLS, oneLine, printable } from '../../client/format.ts';
import { sumBy } from '../../jobs/collections.ts';

export interface JsonOption {
  json?: boolean;
}

export const print = (...lines: string[]): void => console.log(printable(lines.join('\n')));

/** Prints to stderr, so that the message stays out of piped output. */
export const printNote = (message: string): void => console.error(printable(message));

/** Also escapes the control and bidi characters that `JSON.stringify` leaves unescaped. */
export const toJson = (value: unknown, indent = 2): string =>
  JSON.stringify(value, null, indent).replace(
    CONTROLS,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** Prints a command's result: `value` with `--json`, and otherwise `lines`. */
export function printResult({ json }: JsonOption, value: unknown, ...lines: string[]): void {
  print(json ? toJson(value) : lines.join('\n'));
}

/** Chinese, Japanese and Korean characters are two columns wide. */
const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\u3000-\u303f\uff01-\uff60]/gu;
const widthOf = (text: string): number => text.replace(WIDE, '  ').length;

/** Aligns rows under a header row, and omits empty columns. On a terminal, the last column is truncated to fit. */
export function table(rows: string[][], margin = 0): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.some((row, index) => index > 0 && row[column])
      ? rows.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? '')), 0)
      : 0,
  );
  const last = widths.findLastIndex(Boolean);
  const before = sumBy(widths.slice(0, last), (width) => width && width + 2);
  const available = Math.max(20, (process.stdout.columns || Infinity) - margin - before - 1);
  const padded = (cell: string, column: number): string =>
    widths[column] ? cell + ' '.repeat(widths[column] + 2 - widthOf(cell)) : '';
  return rows.map((row) => (row.slice(0, last).map(padded).join('') + oneLine(row[last] ?? '', available)).trimEnd());
}

/** The line that ends a shortened list. There is none if nothing is hidden. */
export const moreLine = (hidden: number): string[] => (hidden > 0 ? [`and ${hidden} more: add --all`] : []);
