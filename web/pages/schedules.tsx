import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { call } from '../api/http.ts';
import { schedulesQuery } from '../api/queries.ts';
import type { Schedule } from '../api/types.ts';
import { counted, dateTime, duration, oneLine, whole } from '../lib/format.ts';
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

export function SchedulesPage() {
  const schedules = useQuery(schedulesQuery({ cursor: useParam('cursor') }));
  return (
    <>
      <Heading title="Schedules" subtitle="Retries and batches at set times" />
      <Load query={schedules}>
        {({ items }) =>
          items.length > 0 ? (
            <div className="columns">
              {items.map((schedule) => (
                <ScheduleCard key={schedule.name} schedule={schedule} />
              ))}
            </div>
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

function describeAction({ retry = {}, submit }: Schedule): string {
  if (submit) return `Submits ${submit.name ? `“${oneLine(submit.name, 120)}”` : 'a batch'}`;
  const { job_ids, batch_id, reasons, all } = retry;
  const which = job_ids ? counted(job_ids.length, 'named job') : 'dead jobs';
  const why = reasons && `${all ? ', and also those' : ''} that failed with ${reasons.join(' or ')}`;
  return `Retries ${which}${batch_id ? ` of ${batch_id}` : ''}${why ?? ''}`;
}

function ScheduleCard({ schedule }: { schedule: Schedule }) {
  const { name, cron, timezone, window_minutes, max_concurrent, open, waiting, last_run, missed_at } = schedule;
  const remove = () => call('DELETE', `/v1/schedules/${encodeURIComponent(name)}`).then(() => `Deleted “${name}”`);
  const action = (
    <Action label="Delete" destructive question={`Delete the schedule “${name}”?`} run={remove}>
      <p>The schedule will not run again. Jobs that wait for its next window are released immediately.</p>
    </Action>
  );

  return (
    <Card title={name} extra={action}>
      <Facts
        of={{
          Action: describeAction(schedule),
          When: (
            <>
              <code>{cron}</code> in {timezone}
            </>
          ),
          Window: window_minutes && (
            <>
              {duration(window_minutes * 60_000)} {open && <Badge status="running" text="Open now" />}
            </>
          ),
          Cap: max_concurrent && `${counted(max_concurrent, 'job')} at once`,
          'Next run': <When time={schedule.next_run_at} due />,
          Waiting: waiting && counted(waiting, 'job'),
          'Last run': last_run ? <LastRun {...last_run} /> : 'Not yet',
          Missed: missed_at && `${dateTime(missed_at)}, when no daemon was up`,
        }}
      />
      {last_run?.error && (
        <Callout tone="red">
          <Text text={last_run.error} />
        </Callout>
      )}
    </Card>
  );
}

const LastRun = ({ at, batch_id, retried, succeeded, dead }: NonNullable<Schedule['last_run']>) => (
  <>
    <When time={at} />: {batch_id ? <Link href={`/batches/${batch_id}`}>a batch</Link> : `${whole(retried)} retried`},{' '}
    {whole(succeeded)} succeeded, {whole(dead)} dead
  </>
);
