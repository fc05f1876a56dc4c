import { Link } from 'wouter';
import { JOB_STATES } from '../../src/jobs/states.ts';
import { useJobSearch } from '../api/job-search.ts';
import type { FlagFilter } from '../api/types.ts';
import { BatchFilter, EmptyList, Filters, SearchBox, SelectFilter } from '../components/filters.tsx';
import { JobTable } from '../components/job-table.tsx';
import { label } from '../lib/format.ts';
import { useChoice, useParam } from '../lib/url.ts';
import { Card } from '../ui/card.tsx';
import { Choices, Pager } from '../ui/choices.tsx';
import { Heading } from '../ui/heading.tsx';
import { Load } from '../ui/load.tsx';

const STATES = { '': 'All', ...Object.fromEntries(JOB_STATES.map((state) => [state, label(state)])) };
const FLAGS: Record<FlagFilter | '', string> = {
  '': 'Flagged or not',
  any: 'Any flag',
  no_changes: 'No changes',
  tests_weakened: 'Tests weakened',
  checks_changed: 'Checks changed',
  suppressions_added: 'Suppressions added',
  ignored_file_written: 'Ignored file written',
  not_examined: 'Not examined',
};

export function JobsPage() {
  const [parent_id, batch_id] = [useParam('parent_id'), useParam('batch_id')];
  const filters = {
    q: useParam('q')?.trim(),
    state: useChoice('state', JOB_STATES),
    flag: useChoice('flag', Object.keys(FLAGS)),
    // A subagent is listed only under its parent.
    ...(parent_id ? { parent_id } : { batch_id }),
  };
  const jobs = useJobSearch({ ...filters, order: 'newest', cursor: useParam('cursor') });
  const isSearching = jobs.hasNextPage;
  const parent = parent_id && <Link href={`/jobs/${encodeURIComponent(parent_id)}`}>{parent_id}</Link>;

  return (
    <>
      <Heading title="Jobs" subtitle={parent ? <>The subagents of {parent}</> : 'The newest first'}>
        <Choices label="State" param="state" chosen={filters.state} options={STATES} />
      </Heading>
      <Filters>
        <SearchBox label="Search by key, path, prompt or error" />
        {!parent && <BatchFilter />}
        <SelectFilter label="Flag" param="flag" chosen={filters.flag} options={FLAGS} />
      </Filters>
      <Card>
        <Load query={jobs}>
          {({ items }) => (
            <>
              {items.length > 0 && <JobTable jobs={items} />}
              {isSearching && (
                <p className="empty muted" role="status">
                  Searching older jobs…
                </p>
              )}
              {items.length === 0 && !isSearching && (
                <EmptyList items="jobs" isFiltered={Object.values(filters).some(Boolean)}>
                  Submit some with <code>sluice run FILE</code>, or <a href="/docs">through the API</a>.
                </EmptyList>
              )}
            </>
          )}
        </Load>
      </Card>
      <Pager next={isSearching ? null : (jobs.data?.next ?? null)} />
    </>
  );
}
