/** Parsers for providers' number and time formats. Each returns `undefined` for text that it cannot read. */

const UNIT_MS: Readonly<Record<string, number>> = { d: 864e5, h: 36e5, m: 6e4, s: 1e3, ms: 1, us: 1e-3, ns: 1e-6 };

/** The end of the year 9999. A later time is invalid, and may be more than a `Date` can hold. */
const LATEST_MS = Date.UTC(10_000, 0);

export const plausibleMs = (ms: number | undefined): number | undefined =>
  ms !== undefined && ms >= 0 && ms < LATEST_MS ? ms : undefined;

/** A non-negative decimal. This rejects the `-1` that Azure sends for "unknown". */
export const decimal = (text: string | undefined): number | undefined =>
  text !== undefined && /^\d{1,18}(\.\d+)?$/.test(text) ? Number(text) : undefined;

/** A Go duration such as `6m0s` or `12ms`, or bare seconds. */
export function durationMs(text: string | undefined): number | undefined {
  if (!text) return undefined;
  const seconds = decimal(text);
  if (seconds !== undefined) return plausibleMs(seconds * 1000);
  let total = 0;
  const rest = text.replace(/(\d{1,18}(?:\.\d+)?)(ms|us|ns|[dhms])/gy, (_, amount: string, unit: string) => {
    total += Number(amount) * (UNIT_MS[unit] ?? 0);
    return '';
  });
  return rest === '' ? plausibleMs(total) : undefined;
}

/** A date, or epoch seconds or milliseconds, as epoch milliseconds. */
export function instantMs(text: string | undefined): number | undefined {
  if (!text) return undefined;
  const epoch = decimal(text);
  // The threshold is three thousand years away as seconds, and in 1973 as milliseconds.
  if (epoch !== undefined) return plausibleMs(epoch < 1e11 ? epoch * 1000 : epoch);
  // Date.parse finds a date in almost anything, such as "-1".
  return /\d{4}/.test(text) ? plausibleMs(Date.parse(text)) : undefined;
}

/** The next midnight in a zone whose offset is a whole number of hours. */
export function nextMidnight(timeZone: string, now: number): number {
  const hourMs = 36e5;
  const format = new Intl.DateTimeFormat('en', { timeZone, day: 'numeric' });
  const today = format.format(now);
  // By the hour, because a day on which the clocks change is not 24 hours long.
  let midnight = Math.floor(now / hourMs) * hourMs;
  while (format.format(midnight) === today) midnight += hourMs;
  return midnight;
}

const STATED_TIME =
  /(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?\(?(Z|UTC|GMT)?(?:([+-])(\d\d?):?(\d\d)?)?/g;

/** The last date and time in a message. One with no zone counts only if `utcOffset`, such as `+08:00`, supplies it. */
export function timeStatedIn(message: string, utcOffset?: string): number | undefined {
  const [, day, time, utc, sign, hours = '', minutes = '00'] = [...message.matchAll(STATED_TIME)].at(-1) ?? [];
  const zone = sign ? `${sign}${hours.padStart(2, '0')}:${minutes}` : utc ? 'Z' : utcOffset;
  return day && zone ? instantMs(`${day}T${time}${zone}`) : undefined;
}

const STATED_WAIT =
  /(?:retry|try again|resets?|refresh(?:es|ed)?) (?:in|after) ((?:[\d.]+ ?(?:ms|milliseconds?|seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|[dhms])(?![a-z])(?:,? (?:and )?)?){1,4})/i;

/** A wait in a message, such as "try again in 7m12s" or "resets in 2 hours and 5 minutes". */
export function waitStatedIn(message: string): number | undefined {
  const words = STATED_WAIT.exec(message)?.[1]?.toLowerCase();
  const short = words
    ?.replace(/and|[, ]/g, '')
    .replace(/[a-z]+/g, (unit) => (/^m(s|illi)/.test(unit) ? 'ms' : unit.charAt(0)));
  return durationMs(short);
}
