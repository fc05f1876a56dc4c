import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { formatEstimate } from '../../../src/client/batch-wording.ts';
import { holdsQuery, limitsQuery } from '../../api/queries.ts';
import type { Batch, Estimate, Hold } from '../../api/types.ts';
import { counted, dateTime, label, oneLine } from '../../lib/format.ts';
import { Callout } from '../../ui/callout.tsx';
import { Message, Text } from '../../ui/text.tsx';
import { When } from '../../ui/time.tsx';

const MAX_DETAIL_LENGTH = 400;

const HOLD_CAUSES: Record<Hold['waiting_on'], string> = {
  budget: 'a budget',
  quota: 'the provider’s quota',
  provider: 'the provider',
  rate_limit: 'a rate limit',
  repository: 'a git repository that cannot be reached',
  schedule: 'a scheduled time',
};

/** Whether `last_error` may be more than that of a dead job, which the tab of failures shows. */
const hasOwnError = ({ counts, sync, final_verify_passed, last_error }: Batch): boolean =>
  counts.dead === 0 ||
  sync?.state === 'failed' ||
  final_verify_passed === false ||
  last_error?.reason === 'landing_failed';

/** Says what has stopped the batch or holds it up, and until when. */
export function BatchAlerts({ batch }: { batch: Batch }) {
  const { id, state, paused, waiting, waiting_detail, last_error } = batch;
  const hasHolds = Object.keys(HOLD_CAUSES).some((wait) => wait in waiting);
  return (
    <>
      {state === 'running' && <FleetPause />}
      {paused && <Pause batch={batch} />}
      {hasHolds && <Holds id={id} />}
      {waiting_detail && (
        <Callout tone="amber">
          <Message text={waiting_detail} />
        </Callout>
      )}
      {last_error && hasOwnError(batch) && (
        <Callout tone="red">
          <strong>Last error: {label(last_error.reason)}</strong>
          <Text text={last_error.message} mono />
        </Callout>
      )}
    </>
  );
}

const FleetPause = () =>
  useQuery(limitsQuery).data?.paused && (
    <Callout tone="amber">
      <strong>All jobs are paused.</strong> This batch waits until you resume them.
    </Callout>
  );

function Pause({ batch }: { batch: Batch }) {
  const { state, pause_reason, estimate, last_error } = batch;
  return (
    <Callout tone="amber">
      <p>
        <strong>The batch is paused.</strong> <Message text={pause_reason ?? ''} /> The pause does not end by itself.
      </p>
      {state === 'running' && last_error && <Text text={last_error.message} mono />}
      {estimate && <CanaryEstimate batch={batch} estimate={estimate} />}
    </Callout>
  );
}

function CanaryEstimate({ batch, estimate }: { batch: Batch; estimate: Estimate }) {
  const { cost, time, isOverBudget } = formatEstimate(batch, estimate);
  return (
    <p>
      Estimate, from {counted(estimate.measured_jobs, 'job')}: {cost}, and {time}.{' '}
      {batch.counts.succeeded === 0 && 'No job has succeeded, so jobs that finish their work may cost far more. '}
      {isOverBudget && <strong>That is more than the batch’s budget.</strong>}
    </p>
  );
}

const Holds = ({ id }: { id: string }) =>
  useQuery(holdsQuery(id)).data?.items.map(({ waiting_on, jobs, job_id, waiting_detail, wake_at }) => (
    <Callout key={waiting_on} tone="amber">
      <p className="row spread">
        <strong>
          {counted(jobs, 'job')} {jobs === 1 ? 'waits' : 'wait'} for {HOLD_CAUSES[waiting_on]}
        </strong>
        <Link href={`/jobs/${job_id}`}>Open a waiting job</Link>
      </p>
      {waiting_detail && (
        <p>
          <Message text={oneLine(waiting_detail, MAX_DETAIL_LENGTH)} />
        </p>
      )}
      {wake_at && (
        <p>
          Next try <When time={wake_at} due /> ({dateTime(wake_at)})
          {(waiting_on === 'quota' || waiting_on === 'provider') && (
            <>
              . <Link href="/">See the provider on the overview</Link>
            </>
          )}
        </p>
      )}
    </Callout>
  ));
