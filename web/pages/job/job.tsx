import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { REMEDIES } from '../../../src/jobs/remedies.ts';
import { batchQuery, diffQuery, jobQuery } from '../../api/queries.ts';
import type { Job } from '../../api/types.ts';
import { JobActions } from '../../components/job-actions.tsx';
import { Spending } from '../../components/spending.tsx';
import { batchName, jobName, label, waitLabel } from '../../lib/format.ts';
import { STATUS_STYLES } from '../../lib/status-styles.ts';
import { useChoice } from '../../lib/url.ts';
import { JobBadge } from '../../ui/badge.tsx';
import { Callout } from '../../ui/callout.tsx';
import { Stat, Stats } from '../../ui/card.tsx';
import { Choices } from '../../ui/choices.tsx';
import { Heading } from '../../ui/heading.tsx';
import { Load } from '../../ui/load.tsx';
import { Message } from '../../ui/text.tsx';
import { RunningTime, When } from '../../ui/time.tsx';
import { Aside } from './aside.tsx';
import { Diff } from './diff.tsx';
import { RevertAction, SendBackAction } from './result-actions.tsx';
import { Transcript } from './transcript.tsx';

const BLOCKERS_SHOWN = 5;

export function JobPage({ id }: { id: string }) {
  return <Load query={useQuery(jobQuery(id))}>{(job) => <JobView job={job} />}</Load>;
}

function JobView({ job }: { job: Job }) {
  const tab = useChoice('tab', ['changes']);
  return (
    <>
      <Heading title={jobName(job)} badge={<JobBadge job={job} />} subtitle={<JobLinks {...job} />}>
        {job.state === 'succeeded' && !job.parent_id && <SendBackAction job={job} />}
        {job.commits && <RevertAction job={job} />}
        <JobActions job={job} />
      </Heading>
      <DeadJobCallout {...job} />
      <Stats>
        <Stat name="Turns" value={job.turns}>
          {job.failed_attempts} of {job.max_attempts} attempts failed
        </Stat>
        <Stat name="Ran" value={<RunningTime {...job} />}>
          <p>
            Submitted <When time={job.created_at} />
          </p>
        </Stat>
        <Spending {...job} usage={job.usage_with_children ?? job.usage} />
      </Stats>
      <WaitCallout {...job} />
      <Choices label="View" param="tab" chosen={tab} options={{ '': 'Transcript', changes: 'Changes' }} />
      <div className="with-aside">
        {tab === 'changes' ? <Changes job={job} /> : <Transcript job={job} />}
        <Aside job={job} />
      </div>
    </>
  );
}

const Changes = ({ job }: { job: Job }) => <Diff job={job} query={useQuery(diffQuery(job.id))} />;

const JobLinks = ({ id, batch_id, parent_id }: Job) => (
  <>
    {id}
    {batch_id && (
      <>
        {' '}
        · in <BatchLink id={batch_id} />
      </>
    )}
    {parent_id && (
      <>
        {' '}
        · a subagent of <Link href={`/jobs/${parent_id}`}>{parent_id}</Link>
      </>
    )}
  </>
);

function BatchLink({ id }: { id: string }) {
  const { data: batch } = useQuery(batchQuery(id));
  return <Link href={`/batches/${id}`}>{batch ? batchName(batch) : id}</Link>;
}

function DeadJobCallout({ state, last_error }: Job) {
  if (state !== 'dead' || !last_error) return null;
  return (
    <Callout tone="red">
      <strong>{label(last_error.reason)}.</strong> <Message text={REMEDIES[last_error.reason].hint} />
    </Callout>
  );
}

function WaitCallout({ waiting_on, waiting_detail, wake_at, blocked_by }: Job) {
  if (!waiting_on) return null;
  return (
    <Callout tone={STATUS_STYLES[waiting_on].tone}>
      <p className="row">
        <strong>{waitLabel(waiting_on)}</strong>
        {wake_at && (
          <span>
            Due to resume <When time={wake_at} due />
          </span>
        )}
        {blocked_by.slice(0, BLOCKERS_SHOWN).map((id) => (
          <Link key={id} href={`/jobs/${id}`}>
            {id}
          </Link>
        ))}
        {blocked_by.length > BLOCKERS_SHOWN && 'and others'}
      </p>
      {waiting_detail && <Message text={waiting_detail} />}
    </Callout>
  );
}
