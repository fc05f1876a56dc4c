import { CONTROLS, oneLine, printable } from '../../client/format.ts';

export interface JsonOption {
  json?: boolean;
}

export const print = (...lines: string[]): void => console.log(printable(lines.join('\n')));

/** For remarks beside a command's answer, which a pipe should not carry. */
export const note = (message: string): void => console.error(printable(message));

/** `JSON.stringify` leaves some control characters as they are. */
export const toJson = (value: unknown, indent = 2): string =>
  JSON.stringify(value, null, indent).replace(
    CONTROLS,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** Prints a command's answer: `value` with `--json`, and otherwise the lines. */
export function answer({ json }: JsonOption, value: unknown, ...lines: string[]): void {
  print(json ? toJson(value) : lines.join('\n'));
}

/** Chinese, Japanese and Korean characters fill two cells. */
const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\u3000-\u303f\uff01-\uff60]/gu;
const widthOf = (text: string): number => text.replace(WIDE, '  ').length;

/** Rows in columns under the first, leaving out the columns that have only a heading. A terminal gets what fits. */
export function table(rows: string[][], margin = 0): string[] {
  const widths = (rows[0] ?? []).map((_, at) =>
    rows.some((row, index) => index > 0 && row[at])
      ? rows.reduce((most, row) => Math.max(most, widthOf(row[at] ?? '')), 0)
      : 0,
  );
  const last = widths.findLastIndex(Boolean);
  const before = widths.slice(0, last).reduce((sum, width) => sum + (width && width + 2), 0);
  const room = Math.max(20, (process.stdout.columns || Infinity) - margin - before - 1);
  const padded = (cell: string, at: number): string =>
    widths[at] ? cell + ' '.repeat(widths[at] + 2 - widthOf(cell)) : '';
  return rows.map((row) => (row.slice(0, last).map(padded).join('') + oneLine(row[last] ?? '', room)).trimEnd());
}
