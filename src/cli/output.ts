export interface JsonOption {
  json?: boolean;
}

// oxlint-disable-next-line no-control-regex -- Finding control sequences is the point.
const SEQUENCES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)/g;
/** What is left to move the cursor or reorder a line: control characters but tab and newline, and bidi overrides. */
const CONTROLS = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text that cannot drive a terminal. Agents, and the files that they read, may write anything. */
export const printable = (text: string): string => text.replace(SEQUENCES, '').replace(CONTROLS, '');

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

export function oneLine(text: string, width: number): string {
  const line = printable(text).replace(/\s+/g, ' ').trim();
  return line.length > width ? `${line.slice(0, width - 1).toWellFormed()}…` : line;
}

export const indent = (text: string, by = '  '): string => text.replace(/^(?=.)/gm, by);

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

export const dollars = (usd: number | null): string =>
  usd === null ? 'cost unknown' : `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** A length of time in its two largest units, such as `1h 30m`. */
export function timeSpan(seconds: number): string {
  if (seconds < 10) return `${Number(seconds.toFixed(seconds < 1 ? 2 : 1))}s`;
  const whole = Math.round(seconds);
  const largest = UNITS.findIndex(([, size]) => whole >= size);
  return UNITS.map(([unit, size], at) => ({
    unit,
    count: Math.floor((whole % (UNITS[at - 1]?.[1] ?? Infinity)) / size),
  }))
    .slice(largest, largest + 2)
    .flatMap(({ unit, count }) => (count > 0 ? `${count}${unit}` : []))
    .join(' ');
}

/** One word to a shell, for commands that the user is meant to copy. */
export const shellWord = (text: string): string =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;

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
