import './job-table.css';
import { Link } from 'wouter';
import { flagKindsOf } from '../../src/client/summaries.ts';
import type { Job } from '../api/types.ts';
import { formatCost, jobName, label, oneLine } from '../lib/format.ts';
import { JobBadge } from '../ui/badge.tsx';
import { Name } from '../ui/name.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { RunningTime } from '../ui/time.tsx';
import { BatchLink } from './batch-name.tsx';

/** The latest detail about a job, in one line. */
function latestDetail({ state, result, last_error, waiting_detail, progress, key, prompt }: Job): string {
  const detail = state === 'dead' ? last_error?.message : (result?.text ?? waiting_detail ?? progress?.next_action);
  // A job without a key already shows its prompt as its name.
  return oneLine((detail ?? (key === null ? '' : prompt)).slice(0, 1000), 200);
}

const FlagBadges = ({ job: { result } }: { job: Job }) =>
  (result ? flagKindsOf(result) : []).map((kind) => (
    <span key={kind} className="badge flag-badge" data-tone="amber">
      {label(kind)}
    </span>
  ));

export const JOB_COLUMNS = {
  name: {
    name: 'Job',
    kind: 'wide',
    cell: (job) => (
      <Link href={`/jobs/${job.id}`}>
        <Name text={jobName(job)} />
      </Link>
    ),
  },
  batch: { name: 'Batch', cell: ({ batch_id }) => batch_id && <BatchLink id={batch_id} /> },
  state: { name: 'State', cell: (job) => <JobBadge job={job} /> },
  flags: { name: 'Flags', cell: (job) => <FlagBadges job={job} /> },
  detail: { name: 'Detail', kind: 'wide', cell: (job) => <span className="muted">{latestDetail(job)}</span> },
  time: { name: 'Ran', kind: 'number', cell: (job) => <RunningTime {...job} /> },
  turns: { name: 'Turns', kind: 'number', cell: (job) => job.turns },
  cost: { name: 'Cost', kind: 'number', cell: (job) => formatCost(job.usage_with_children ?? job.usage, 'unknown') },
} satisfies Record<string, Column<Job>>;

/** Leaves out the batch and the flags if no job has any. */
export function JobTable({ jobs }: { jobs: Job[] }) {
  const columns = Object.values<Column<Job>>(JOB_COLUMNS).filter(
    (column) =>
      (column !== JOB_COLUMNS.batch || jobs.some(({ batch_id }) => batch_id)) &&
      (column !== JOB_COLUMNS.flags || jobs.some(({ result }) => result?.flags?.length)),
  );
  return <Table items={jobs} keyOf={({ id }) => id} columns={columns} />;
}
