import type { CronFieldCollection } from 'cron-parser';
import { cronFields } from './cron.ts';

const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
const ORDINALS = ['', 'first', 'second', 'third', 'fourth', 'fifth'];
const UNIT_SECONDS = [
  ['hour', 3600],
  ['minute', 60],
  ['second', 1],
] as const;
const DAY_SECONDS = 86_400;
const MAX_LISTED_TIMES = 6;

const joinWithAnd = (items: string[]): string => new Intl.ListFormat('en-GB').format(items);
const monthName = (month: number): string => new Date(2000, month - 1).toLocaleString('en', { month: 'long' });
const clockTime = (seconds: number): string => new Date(seconds * 1000).toISOString().slice(11, seconds % 60 ? 19 : 16);

/** Names each of the ascending `values`, and a run of three or more by its ends. */
function withRanges(values: number[], nameOf: (value: number) => string): string[] {
  const starts = values.filter((value) => !values.includes(value - 1));
  const ends = values.filter((value) => !values.includes(value + 1));
  return starts.flatMap((start, at) => {
    const end = ends[at] ?? start;
    return end - start >= 2 ? `${nameOf(start)} to ${nameOf(end)}` : [...new Set([start, end])].map(nameOf);
  });
}

function every(seconds: number): string {
  const [unit, size] = UNIT_SECONDS.find(([, each]) => seconds % each === 0) ?? ['second', 1];
  return seconds === size ? `Every ${unit}` : `Every ${seconds / size} ${unit}s`;
}

function describeTimes({ hour, minute, second }: CronFieldCollection): string {
  const times = hour.values.flatMap((h) =>
    minute.values.flatMap((m) => second.values.map((s) => h * 3600 + m * 60 + s)),
  );
  if (times.length <= MAX_LISTED_TIMES) return `At ${joinWithAnd(times.map(clockTime))}`;
  const [first = 0, next = 0] = times;
  const gap = next - first;
  const span = `from ${clockTime(first)} to ${clockTime(times.at(-1) ?? 0)}`;
  if (times.some((time, at) => time !== first + at * gap)) return `${times.length} times ${span}`;
  return first === 0 && times.length * gap === DAY_SECONDS ? every(gap) : `${every(gap)} ${span}`;
}

/** The parser gives `5L` for the last Friday, and both 0 and 7 for Sunday. */
function describeWeekdays({ dayOfWeek: { values, nthDay } }: CronFieldCollection): string {
  const nameOf = (day: number): string => WEEKDAYS[day % 7] ?? '';
  const fromMonday = [1, 2, 3, 4, 5, 6, 7].filter((day) => values.some((value) => Number(value) % 7 === day % 7));
  const named = withRanges(fromMonday, nameOf).map((day) =>
    nthDay > 0 ? `the ${ORDINALS[nthDay]} ${day} of the month` : day,
  );
  const last = values.flatMap((value) =>
    typeof value === 'string' ? `the last ${nameOf(Number.parseInt(value, 10))} of the month` : [],
  );
  return joinWithAnd([...named, ...last]);
}

function describeDates({ dayOfMonth: { values, hasLastChar } }: CronFieldCollection): string {
  const dates = values.filter((value) => typeof value === 'number');
  const numbered =
    dates.length > 0 ? [`${dates.length === 1 ? 'day' : 'days'} ${joinWithAnd(withRanges(dates, String))}`] : [];
  return `${joinWithAnd([...numbered, ...(hasLastChar ? ['the last day'] : [])])} of the month`;
}

/** Says when a valid cron expression fires, such as `At 03:00, on Monday to Friday`. */
export function describeCron(cron: string): string {
  const fields = cronFields(cron);
  // A day matches if either field names it.
  const days = [
    ...(fields.dayOfMonth.isWildcard ? [] : [describeDates(fields)]),
    ...(fields.dayOfWeek.isWildcard ? [] : [describeWeekdays(fields)]),
  ];
  const months =
    fields.month.values.length < 12 ? `, in ${joinWithAnd(withRanges(fields.month.values, monthName))}` : '';
  return `${describeTimes(fields)}, ${days.length > 0 ? `on ${days.join(' and on ')}` : 'every day'}${months}`;
}
