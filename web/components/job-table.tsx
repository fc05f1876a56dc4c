import { Link } from 'wouter';
import type { Job } from '../api/types.ts';
import { cost, jobName, oneLine } from '../lib/format.ts';
import { JobBadge } from '../ui/badge.tsx';
import { Name } from '../ui/name.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { RunningTime } from '../ui/time.tsx';

/** The latest detail about a job, in one line. */
function latestDetail({ state, result, last_error, waiting_detail, progress, key, prompt }: Job): string {
  const detail = state === 'dead' ? last_error?.message : (result?.text ?? waiting_detail ?? progress?.next_action);
  // A job without a key already shows its prompt as its name.
  return oneLine((detail ?? (key === null ? '' : prompt)).slice(0, 1000), 200);
}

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
  state: { name: 'State', cell: (job) => <JobBadge job={job} /> },
  detail: { name: 'Detail', kind: 'wide', cell: (job) => <span className="muted">{latestDetail(job)}</span> },
  time: { name: 'Ran', kind: 'number', cell: (job) => <RunningTime {...job} /> },
  turns: { name: 'Turns', kind: 'number', cell: (job) => job.turns },
  cost: { name: 'Cost', kind: 'number', cell: (job) => cost((job.usage_with_children ?? job.usage).cost_usd) },
} satisfies Record<string, Column<Job>>;

export const JobTable = ({ jobs }: { jobs: Job[] }) => (
  <Table items={jobs} keyOf={({ id }) => id} columns={Object.values(JOB_COLUMNS)} />
);
