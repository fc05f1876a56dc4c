import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { REASONS } from '../../src/jobs/states.ts';
import { deadLettersQuery } from '../api/queries.ts';
import type { DeadLetterList, Job } from '../api/types.ts';
import { JobActions, RetryAction } from '../components/job-actions.tsx';
import { JOB_COLUMNS } from '../components/job-table.tsx';
import { counted, label, whole } from '../lib/format.ts';
import { useChoice, useParam } from '../lib/url.ts';
import { Card } from '../ui/card.tsx';
import { Choices, Pager } from '../ui/choices.tsx';
import { Heading } from '../ui/heading.tsx';
import { Empty, Load } from '../ui/load.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Message } from '../ui/text.tsx';
import { When } from '../ui/time.tsx';

const COLUMNS: Column<Job>[] = [
  JOB_COLUMNS.name,
  { name: 'Reason', cell: ({ last_error }) => label(last_error?.reason ?? '') },
  { ...JOB_COLUMNS.detail, name: 'Error' },
  { name: 'Died', kind: 'number', cell: ({ ended_at }) => ended_at && <When time={ended_at} /> },
  JOB_COLUMNS.cost,
  { name: 'Actions', kind: 'actions', cell: (job) => <JobActions job={job} /> },
];

export function DeadLettersPage() {
  const [reason, batch_id, cursor] = [useChoice('reason', REASONS), useParam('batch_id'), useParam('cursor')];
  const groups = useQuery(deadLettersQuery({ batch_id, limit: 1 })).data?.groups ?? [];
  const deadLetters = useQuery(deadLettersQuery({ batch_id, reason, cursor }));
  const filters = { '': 'All', ...Object.fromEntries(groups.map((group) => [group.reason, label(group.reason)])) };
  const batch = batch_id && <Link href={`/batches/${encodeURIComponent(batch_id)}`}>{batch_id}</Link>;

  return (
    <>
      <Heading
        title="Dead letters"
        subtitle={
          batch ? <>In batch {batch}</> : 'A dead job keeps its turns and files until you retry, skip or drop it'
        }
      >
        {(groups.length > 1 || reason) && <Choices label="Reason" param="reason" chosen={reason} options={filters} />}
      </Heading>
      {groups.length > 0 && (
        <div className="columns">
          {groups.map(
            (group) =>
              (!reason || group.reason === reason) && <Group key={group.reason} {...group} batch_id={batch_id} />,
          )}
        </div>
      )}
      <Card>
        <Load query={deadLetters}>
          {({ items }) =>
            items.length > 0 ? (
              <Table items={items} keyOf={({ id }) => id} columns={COLUMNS} />
            ) : (
              <Empty title="No dead letters">
                A job comes here when it has no attempts left, or when a retry would fail the same way.
              </Empty>
            )
          }
        </Load>
      </Card>
      <Pager next={deadLetters.data?.next_cursor ?? null} />
    </>
  );
}

function Group({ reason, count, mend: remedy, batch_id }: DeadLetterList['groups'][number] & { batch_id?: string }) {
  const retry = (
    <RetryAction
      label={`Retry ${whole(count)}`}
      subject={`${counted(count, 'job')} that failed with ${reason}`}
      selector={{ reasons: [reason], batch_id, limit: count }}
      overBudget={reason === 'budget_exceeded'}
    />
  );
  return (
    <Card title={label(reason)} extra={retry}>
      <p className="muted small">
        <Message text={remedy} />
      </p>
    </Card>
  );
}
