import { InvalidArgumentError } from 'commander';

export interface TimeOfDay {
  hour: number;
  minute: number;
  second: number;
}

const DAYS = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];

const UNITS: [name: RegExp, minutes: number][] = [
  [/^w(ks?|eeks?)?$/, 7 * 24 * 60],
  [/^d(ays?)?$/, 24 * 60],
  [/^h(rs?|ours?)?$/, 60],
  [/^m(ins?|inutes?)?$/, 1],
  [/^s(ecs?|econds?)?$/, 1 / 60],
];

/** A Chinese or Japanese keyboard types full-width digits and colons. */
const normalize = (text: string): string => text.normalize('NFKC').trim().toLowerCase();

function reject(hint: string): never {
  throw new InvalidArgumentError(hint);
}

/** Reads `03:00`, `3`, `0330`, `3.30pm`, `03:00:15` or `midnight`. */
export function parseTimeOfDay(text: string): TimeOfDay {
  const time = normalize(text)
    .replace(/^noon$/, '12:00')
    .replace(/^(midnight|24:00)$/, '00:00');
  const [, hours, minutes = '0', seconds = '0', meridiem] =
    /^(\d{1,2})(?:[:.h]?(\d\d)(?::(\d\d))?)?\s*(?:([ap])\.?(?:m\.?)?)?$/.exec(time) ?? [];
  const [hour, minute, second] = [Number(hours), Number(minutes), Number(seconds)];
  const isValidHour = meridiem ? hour >= 1 && hour <= 12 : hour < 24;
  if (!isValidHour || minute > 59 || second > 59) reject('Give a time of day, such as 03:00, 23:30 or 3am.');
  return { hour: meridiem ? (hour % 12) + (meridiem === 'p' ? 12 : 0) : hour, minute, second };
}

/** Reads `4h`, `90 min`, `1.5 hours`, `1h30m`, `1h30` or `1:30`. A bare number could mean hours or minutes. */
export function parseMinutes(text: string): number {
  const hint = 'Give a length of time with its unit, such as 4h, 90m or 1h30m.';
  const length = normalize(text).replace(/^(\d+)[h:]\s*([0-5]\d)$/, '$1h$2m');
  let minutes = 0;
  const rest = length.replace(/(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)(?:\s|,|and\b)*/g, (_, amount: string, unit: string) => {
    minutes += Number(amount) * (UNITS.find(([name]) => name.test(unit))?.[1] ?? reject(hint));
    return '';
  });
  return rest === '' && minutes > 0 ? minutes : reject(hint);
}

/** Reads a local date, a full RFC 3339 time, or a length of time before now. Returns epoch milliseconds. */
export function parseSince(text: string): number {
  const hint = 'Give a date, such as 2026-06-01, or a length of time, such as 7d.';
  const [, year, month, day, time] = /^(\d{4})[-/]?(\d\d)[-/]?(\d\d)([t ].+)?$/.exec(normalize(text)) ?? [];
  if (!year) return /^[\d.]+ ?[a-z]/.test(normalize(text)) ? Date.now() - parseMinutes(text) * 60_000 : reject(hint);
  return Date.parse(`${year}-${month}-${day}T${time?.slice(1).toUpperCase() ?? '00:00'}`) || reject(hint);
}

/** Reads `mon-fri`, `sat,sun`, `Friday to Monday`, `weekdays`, `weekends` or `daily`. Sunday is 0, as in cron. */
export function parseDays(text: string, previous: number[] = []): number[] {
  const days = normalize(text)
    .replace(/daily|every ?day/, 'sun-sat')
    .replace(/weekdays?/, 'mon-fri')
    .replace(/weekends?/, 'sat-sun')
    .replace(/\s*(-|–|\.\.|\bto\b)\s*/g, '-')
    .split(/(?:\s|,|\band\b)+/)
    .flatMap((range) => {
      const [, from = '', to = from] = /^(\w+)(?:-(\w+))?$/.exec(range) ?? [];
      const [first, last] = [parseDay(from), parseDay(to)];
      return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, step) => (first + step) % 7);
    });
  return [...new Set([...previous, ...days])].sort((a, b) => a - b);
}

function parseDay(word: string): number {
  const day = DAYS.findIndex((name) => word.length >= 2 && `${name}s`.startsWith(word));
  return day >= 0 ? day : reject('Give days by name, such as mon-fri, sat,sun, weekdays or weekends.');
}

export function toCron({ hour, minute, second }: TimeOfDay, days: number[] = []): string {
  const weekdays = days.length % DAYS.length === 0 ? '*' : days.join(',');
  return `${second > 0 ? `${second} ` : ''}${minute} ${hour} * * ${weekdays}`;
}
