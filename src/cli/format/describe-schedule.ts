import { counted, oneLine, timeSpan } from '../../client/format.ts';
import { isSelectedBySchedule, type Retry } from '../../jobs/retry.ts';
import type { Schedule } from '../../jobs/schedule.ts';
import { REASONS } from '../../jobs/states.ts';
import { DAYS } from '../options/times.ts';
import { table } from './output.ts';

/** Formats a time as `Sat 2027-01-30 03:00`. The Swedish locale is used because it writes ISO 8601 dates. */
function localTime(time: string, timeZone: string): string {
  const at = new Date(time);
  const weekday = at.toLocaleDateString('en', { timeZone, weekday: 'short' });
  return `${weekday} ${at.toLocaleString('sv', { timeZone }).replace(/:00$/, '')}`;
}

/** Shows a schedule that runs at one time of day as that time and its days, and any other as its cron expression. */
function describeTiming({ cron }: Schedule): string {
  const [, minute, hour = '', days = ''] = /^(\d+) (\d+) \* \* (\*|[0-6](?:,[0-6])*)$/.exec(cron) ?? [];
  if (!minute) return `cron "${cron}"`;
  const names = days === '*' ? ['every day'] : days.split(',').map((day) => DAYS[Number(day)]?.slice(0, 3));
  return `${hour.padStart(2, '0')}:${minute.padStart(2, '0')} ${names.join(',')}`;
}

const describeWindow = ({ window_minutes }: Schedule): string => (window_minutes ? timeSpan(window_minutes * 60) : '');

function describeAction({ retry, submit }: Schedule): string {
  if (!retry) return `submit ${submit?.name ? oneLine(submit.name, 40) : 'a batch'}`;
  const { job_ids, batch_id, reasons } = retry;
  const chosen = [job_ids && counted(job_ids.length, 'named job'), reasons?.join(', '), batch_id];
  return `retry ${chosen.filter(Boolean).join(' of ') || 'all'}`;
}

const excludedReasons = (retry: Retry): string[] =>
  retry.reasons && !retry.all ? [] : REASONS.filter((reason) => !isSelectedBySchedule(retry, reason));

function describeLastRun({ last_run, timezone, open }: Schedule): string {
  if (!last_run) return 'never';
  const { at, closes_at, batch_id, retried, resumed, succeeded, dead, error } = last_run;
  const began = [
    batch_id && `submitted ${batch_id}`,
    retried > 0 && `retried ${retried}`,
    resumed > 0 && `resumed ${resumed}`,
  ].filter(Boolean);
  const ended =
    began.length > 0 ? `${began.join(', ')}; ${succeeded} succeeded, ${dead} dead` : !error && 'nothing to do';
  const stillOpen = open && closes_at && `open until ${localTime(closes_at, timezone)}`;
  return `${localTime(at, timezone)}: ${[ended, stillOpen, error && oneLine(error, 500)].filter(Boolean).join('; ')}`;
}

export const scheduleTable = (schedules: Schedule[]): string[] =>
  table([
    ['NAME', 'WHEN', 'WINDOW', 'ACTION', 'NEXT RUN', 'LAST RUN'],
    ...schedules.map((schedule) => [
      schedule.name,
      describeTiming(schedule),
      describeWindow(schedule),
      oneLine(describeAction(schedule), 40),
      `${localTime(schedule.next_run_at, schedule.timezone)} ${schedule.timezone}`,
      describeLastRun(schedule),
    ]),
  ]);

export function describeSchedule(schedule: Schedule): string[] {
  const { name, timezone, next_run_at, max_concurrent, retry, waiting, missed_at } = schedule;
  const secondsLeft = Math.max(0, Date.parse(next_run_at) - Date.now()) / 1000;
  const facts: [string, string | false | null | undefined][] = [
    ['When', `${describeTiming(schedule)}, ${timezone}`],
    ['Window', describeWindow(schedule)],
    ['Action', `${describeAction(schedule)}${max_concurrent ? `, ${max_concurrent} at a time` : ''}`],
    ['Except', retry && excludedReasons(retry).join(', ')],
    ['At most', retry?.limit !== undefined && `${counted(retry.limit, 'job')} a run`],
    ['From', retry?.from],
    ['Message', retry?.message && oneLine(retry.message, 200)],
    ['Changes', retry?.overrides && oneLine(JSON.stringify(retry.overrides), 200)],
    ['Next run', `${localTime(next_run_at, timezone)} ${timezone}, in ${timeSpan(secondsLeft)}`],
    ['Last run', describeLastRun(schedule)],
    ['Waiting', waiting > 0 && `${counted(waiting, 'job')}, for the next window`],
    ['Missed', missed_at && `${localTime(missed_at, timezone)}, when no daemon was running`],
  ];
  return [name, ...facts.flatMap(([label, text]) => (text ? [`  ${label.padEnd(10)}${text}`] : []))];
}
