import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { call } from '../api/http.ts';
import { schedulesQuery } from '../api/queries.ts';
import type { DescribedSchedule, Retry } from '../api/types.ts';
import { counted, duration, oneLine, whole } from '../lib/format.ts';
import { useParam } from '../lib/url.ts';
import { Action } from '../ui/action.tsx';
import { Badge } from '../ui/badge.tsx';
import { Callout } from '../ui/callout.tsx';
import { Card, Facts } from '../ui/card.tsx';
import { Pager } from '../ui/choices.tsx';
import { Heading } from '../ui/heading.tsx';
import { Empty, Load } from '../ui/load.tsx';
import { Text } from '../ui/text.tsx';
import { When } from '../ui/time.tsx';

type FactList = Record<string, ReactNode>;

const KEPT: Record<NonNullable<Retry['from']>, string> = {
  checkpoint: 'The checkpoint: jobs keep their conversation and their files',
  files: 'The files: jobs keep them, and start a new conversation',
  scratch: 'Scratch: jobs keep neither their conversation nor their files',
};

export function SchedulesPage() {
  const schedules = useQuery(schedulesQuery({ cursor: useParam('cursor') }));
  return (
    <>
      <Heading title="Schedules" subtitle="Retries and batches at set times" />
      <Load query={schedules}>
        {({ items }) =>
          items.length > 0 ? (
            items.map((schedule) => <ScheduleCard key={schedule.name} schedule={schedule} />)
          ) : (
            <Card>
              <Empty title="No schedules">
                <code>sluice schedule --help</code> shows how to retry dead jobs, or submit a batch, each night.
              </Empty>
            </Card>
          )
        }
      </Load>
      <Pager next={schedules.data?.next_cursor ?? null} />
    </>
  );
}

function ScheduleCard({ schedule }: { schedule: DescribedSchedule }) {
  const { name, retry, submit, max_concurrent, excluded_reasons, last_run } = schedule;
  const remove = () => call('DELETE', `/v1/schedules/${encodeURIComponent(name)}`).then(() => `Deleted “${name}”`);
  const action = (
    <Action label="Delete" destructive question={`Delete the schedule “${name}”?`} run={remove}>
      <p>The schedule will not run again. Jobs that wait for its next window are released immediately.</p>
    </Action>
  );

  return (
    <Card title={name} extra={action}>
      <div className="columns">
        <div>
          <Facts of={timingFacts(schedule)} />
        </div>
        <div>
          <Facts
            of={{
              ...(retry && retryFacts(retry, excluded_reasons)),
              ...(submit && submitFacts(submit)),
              Cap: max_concurrent && `${counted(max_concurrent, 'job')} at once`,
            }}
          />
        </div>
      </div>
      {last_run?.error && (
        <Callout tone="red">
          <Text text={last_run.error} />
        </Callout>
      )}
    </Card>
  );
}

function timingFacts(schedule: DescribedSchedule): FactList {
  const { cron, cron_description, timezone, window_minutes, open, waiting, next_run_at, last_run, missed_at } =
    schedule;
  return {
    When: (
      <>
        {cron_description} ({timezone}) <code className="clipped muted">{cron}</code>
      </>
    ),
    Window: window_minutes && (
      <>
        {duration(window_minutes * 60_000)} {open && <Badge status="running" text="Open now" />}
      </>
    ),
    Closes: open && last_run?.closes_at && <ZonedTime time={last_run.closes_at} timeZone={timezone} due />,
    'Next run': <ZonedTime time={next_run_at} timeZone={timezone} due />,
    Waiting: waiting && `${counted(waiting, 'job')}, for the next window`,
    'Last run': last_run ? <ZonedTime time={last_run.at} timeZone={timezone} /> : 'Not yet',
    Outcome: last_run && <Outcome {...last_run} />,
    Missed: missed_at && (
      <>
        <ZonedTime time={missed_at} timeZone={timezone} />, when no daemon was up
      </>
    ),
  };
}

function retryFacts(retry: Retry, excluded: string[]): FactList {
  const { job_ids, batch_id, reasons, all, limit, from = 'checkpoint', message, overrides } = retry;
  const isOnlyNamedReasons = reasons && !all;
  return {
    Action: `Retries ${job_ids ? counted(job_ids.length, 'named job') : 'dead jobs'}`,
    Jobs: job_ids?.length && <Text text={job_ids.join('\n')} mono />,
    Batch: batch_id && <Link href={`/batches/${batch_id}`}>{batch_id}</Link>,
    [isOnlyNamedReasons ? 'Only for' : 'Also for']: reasons?.join(', '),
    'Leaves out':
      excluded.length > 0 &&
      (isOnlyNamedReasons ? 'Every other reason' : `Those that need a person: ${excluded.join(', ')}`),
    'At most': limit && `${counted(limit, 'job')} in each run`,
    From: KEPT[from],
    Message: message && <Text text={message} />,
    Overrides: overrides && <Json value={overrides} />,
  };
}

function submitFacts({ name, jobs, ...fields }: NonNullable<DescribedSchedule['submit']>): FactList {
  return {
    Action: `Submits ${name ? `“${oneLine(name, 120)}”` : 'a batch'}`,
    Fields: Object.keys(fields).length > 0 && <Json value={fields} />,
    [counted(jobs?.length ?? 0, 'job')]: jobs?.length && <Json value={jobs} />,
  };
}

const Json = ({ value }: { value: object }) => <Text text={JSON.stringify(value, null, 2)} mono />;

/** A time on the clock of the schedule's zone, which may not be the browser's, and how far away it is. */
function ZonedTime({ time, timeZone, due }: { time: string; timeZone: string; due?: boolean }) {
  const date = new Date(time);
  const clock = date.toLocaleString(undefined, {
    timeZone,
    timeZoneName: 'short',
    weekday: 'short',
    month: 'short',
    day: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
    second: date.getSeconds() > 0 ? '2-digit' : undefined,
    hourCycle: 'h23',
  });
  return (
    <>
      {clock}, <When time={time} due={due} />
    </>
  );
}

function Outcome({ batch_id, retried, resumed, succeeded, dead, error }: NonNullable<DescribedSchedule['last_run']>) {
  if (!batch_id && retried + resumed + succeeded + dead === 0) return error ? 'Nothing was started' : 'Nothing to do';
  return (
    <>
      {batch_id && (
        <>
          Submitted <Link href={`/batches/${batch_id}`}>a batch</Link>.{' '}
        </>
      )}
      {retried > 0 && `Retried ${counted(retried, 'job')}. `}
      {resumed > 0 && `Resumed ${counted(resumed, 'job')} from an earlier run. `}
      {whole(succeeded)} succeeded, {whole(dead)} dead.
    </>
  );
}
