import { counted, oneLine, timeSpan } from '../../client/format.ts';
import type { DescribedSchedule } from '../../jobs/schedule.ts';
import { table } from './output.ts';

/** Formats a time as `Sat 2027-01-30 03:00`. The Swedish locale is used because it writes ISO 8601 dates. */
function localTime(time: string, timeZone: string): string {
  const at = new Date(time);
  const weekday = at.toLocaleDateString('en', { timeZone, weekday: 'short' });
  return `${weekday} ${at.toLocaleString('sv', { timeZone }).replace(/:00$/, '')}`;
}

const describeWindow = ({ window_minutes }: DescribedSchedule): string =>
  window_minutes ? timeSpan(window_minutes * 60) : '';

function describeAction({ retry, submit }: DescribedSchedule): string {
  if (!retry) return `submit ${submit?.name ? oneLine(submit.name, 40) : 'a batch'}`;
  const { job_ids, batch_id, reasons } = retry;
  const chosen = [job_ids && counted(job_ids.length, 'named job'), reasons?.join(', '), batch_id];
  return `retry ${chosen.filter(Boolean).join(' of ') || 'all'}`;
}

function describeLastRun({ last_run, timezone, open }: DescribedSchedule): string {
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

export const scheduleTable = (schedules: DescribedSchedule[]): string[] =>
  table([
    ['NAME', 'WHEN', 'WINDOW', 'ACTION', 'NEXT RUN', 'LAST RUN'],
    ...schedules.map((schedule) => [
      schedule.name,
      schedule.cron_description,
      describeWindow(schedule),
      oneLine(describeAction(schedule), 40),
      `${localTime(schedule.next_run_at, schedule.timezone)} ${schedule.timezone}`,
      describeLastRun(schedule),
    ]),
  ]);

export function describeSchedule(schedule: DescribedSchedule): string[] {
  const { name, timezone, next_run_at, max_concurrent, retry, waiting, missed_at } = schedule;
  const secondsLeft = Math.max(0, Date.parse(next_run_at) - Date.now()) / 1000;
  const facts: [string, string | false | null | undefined][] = [
    ['When', `${schedule.cron_description}, ${timezone}`],
    ['Window', describeWindow(schedule)],
    ['Action', `${describeAction(schedule)}${max_concurrent ? `, ${max_concurrent} at a time` : ''}`],
    ['Except', schedule.excluded_reasons.join(', ')],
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
