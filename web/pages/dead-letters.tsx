import './dead-letters.css';
import { useQuery } from '@tanstack/react-query';
import { REASONS } from '../../src/jobs/states.ts';
import { deadLettersQuery } from '../api/queries.ts';
import type { DeadLetterList } from '../api/types.ts';
import { BatchFilter, EmptyList, Filters } from '../components/filters.tsx';
import { JobActions } from '../components/job-actions.tsx';
import { JOB_COLUMNS } from '../components/job-table.tsx';
import { RetryAction } from '../components/retry/retry-action.tsx';
import { counted, label, printable, whole } from '../lib/format.ts';
import { useChoice, useParam } from '../lib/url.ts';
import { Card } from '../ui/card.tsx';
import { Choices, Pager } from '../ui/choices.tsx';
import { Heading } from '../ui/heading.tsx';
import { Load } from '../ui/load.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Message, Text } from '../ui/text.tsx';
import { When } from '../ui/time.tsx';

type DeadLetter = DeadLetterList['items'][number];

/** The line that says what went wrong. It opens to the whole error, such as the output of `verify`. */
const JobError = ({ error_summary, last_error, verify_output }: DeadLetter) => (
  <details className="job-error">
    <summary>
      {label(last_error?.reason ?? '')} <span className="muted">{printable(error_summary)}</span>
    </summary>
    <Text text={last_error?.message ?? ''} mono />
    {verify_output && <Text text={`The verify command passed.\n${verify_output}`} mono />}
  </details>
);

const COLUMNS: Column<DeadLetter>[] = [
  JOB_COLUMNS.name,
  JOB_COLUMNS.batch,
  { name: 'Error', kind: 'wide', cell: (job) => <JobError {...job} /> },
  { name: 'Died', kind: 'number', cell: ({ ended_at }) => ended_at && <When time={ended_at} /> },
  JOB_COLUMNS.cost,
  { name: 'Actions', kind: 'actions', cell: (job) => <JobActions job={job} /> },
];

export function DeadLettersPage() {
  const [reason, batch_id, cursor] = [useChoice('reason', REASONS), useParam('batch_id'), useParam('cursor')];
  const groups = useQuery(deadLettersQuery({ batch_id, limit: 1 })).data?.groups ?? [];
  const deadLetters = useQuery(deadLettersQuery({ batch_id, reason, cursor }));
  const shownGroups = groups.filter((group) => !reason || group.reason === reason);
  // The chosen reason keeps its tab after its last job has left.
  const reasons = [...groups.map((group) => group.reason), ...(reason ? [reason] : [])];
  const options = { '': 'All', ...Object.fromEntries(reasons.map((name) => [name, label(name)])) };

  return (
    <>
      <Heading title="Dead letters" subtitle="A dead job keeps its turns and files until you retry, skip or drop it" />
      <Filters>
        <BatchFilter />
        {(groups.length > 1 || reason) && <Choices label="Reason" param="reason" chosen={reason} options={options} />}
      </Filters>
      {shownGroups.length > 0 && (
        <Card>
          <ul className="remedies" aria-label="Reasons">
            {shownGroups.map((group) => (
              <Group key={group.reason} {...group} batch_id={batch_id} />
            ))}
          </ul>
        </Card>
      )}
      <Card>
        <Load query={deadLetters}>
          {({ items }) =>
            items.length > 0 ? (
              <Table items={items} keyOf={({ id }) => id} columns={COLUMNS} />
            ) : (
              <EmptyList items="dead letters" isFiltered={Boolean(reason ?? batch_id)}>
                A job comes here when it has no attempts left, or when a retry would fail the same way.
              </EmptyList>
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
      selector={{ reasons: [reason], batch_id }}
    />
  );
  return (
    <li>
      <h2>{label(reason)}</h2>
      <p className="muted small">
        <Message text={remedy} />
      </p>
      {retry}
    </li>
  );
}
