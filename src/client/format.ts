import { shorten } from '../jobs/text.ts';
import type { Cost } from '../jobs/usage.ts';
import { singleQuote } from '../process/quote.ts';

// oxlint-disable-next-line no-control-regex -- Finding control sequences is the point.
const ESCAPE_SEQUENCES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)/g;
/** Characters that can move the cursor or reorder a line: controls other than tab and newline, and bidi overrides. */
export const CONTROLS = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Strips escape sequences and control characters, because agents and the files that they read are untrusted. */
export const printable = (text: string): string => text.replace(ESCAPE_SEQUENCES, '').replace(CONTROLS, '');

export const oneLine = (text: string, width: number): string =>
  shorten(printable(text).replace(/\s+/g, ' ').trim(), width);

export const indent = (text: string, by = '  '): string => text.replace(/^(?=.)/gm, by);

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

export function dollars(usd: number | null): string {
  if (usd === null) return 'cost unknown';
  return usd < 0 ? `-${dollars(-usd)}` : `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
}

/** Formats a total, as `at least $1.20` if only some of its calls have a price, and as `unknown` if none has. */
export function formatCost({ cost_usd, known_cost_usd }: Cost, unknown = 'cost unknown'): string {
  if (cost_usd !== null) return dollars(cost_usd);
  return known_cost_usd === undefined ? unknown : `at least ${dollars(known_cost_usd)}`;
}

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** Formats a duration in its two largest units, such as `1h 30m`. */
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

/** Quotes one shell argument, for commands that the user is meant to copy. */
export const shellQuote = (text: string): string => (/^[\w@%+=:,./-]+$/.test(text) ? text : singleQuote(text));

/** Options by name, in camel case or snake case. */
export type Flags = Record<string, string | number | boolean | string[] | undefined>;

/** Writes a command for the user to copy. A flag that is false becomes `--no-NAME`, and a list repeats its flag. */
export function commandLine(words: string[], flags: Flags = {}): string {
  const options = Object.entries(flags).flatMap(([key, value]) => {
    const name = key.replace(/_|(?=[A-Z])/g, '-').toLowerCase();
    if (typeof value === 'boolean') return value ? `--${name}` : `--no-${name}`;
    return [value ?? []].flat().flatMap((item) => [`--${name}`, `${item}`]);
  });
  return [...words, ...options].map(shellQuote).join(' ');
}
