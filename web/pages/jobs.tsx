import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { JOB_STATES } from '../../src/jobs/states.ts';
import { jobsQuery } from '../api/queries.ts';
import { JobTable } from '../components/job-table.tsx';
import { label } from '../lib/format.ts';
import { useChoice, useParam } from '../lib/url.ts';
import { Card } from '../ui/card.tsx';
import { Choices, Pager } from '../ui/choices.tsx';
import { Heading } from '../ui/heading.tsx';
import { Empty, Load } from '../ui/load.tsx';

const FILTERS = { '': 'All', ...Object.fromEntries(JOB_STATES.map((state) => [state, label(state)])) };

export function JobsPage() {
  const [state, parent_id, cursor] = [useChoice('state', JOB_STATES), useParam('parent_id'), useParam('cursor')];
  const jobs = useQuery(jobsQuery({ order: 'newest', state, parent_id, cursor }));
  const parent = parent_id && <Link href={`/jobs/${encodeURIComponent(parent_id)}`}>{parent_id}</Link>;

  return (
    <>
      <Heading title="Jobs" subtitle={parent ? <>The subagents of {parent}</> : 'The newest first'}>
        <Choices label="State" param="state" chosen={state} options={FILTERS} />
      </Heading>
      <Card>
        <Load query={jobs}>
          {({ items }) => (items.length > 0 ? <JobTable jobs={items} /> : <Empty title={`No ${state ?? ''} jobs`} />)}
        </Load>
      </Card>
      <Pager next={jobs.data?.next_cursor ?? null} />
    </>
  );
}
