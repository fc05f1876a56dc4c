import { call, jobPath } from '../api/http.ts';
import type { Job } from '../api/types.ts';
import { jobName } from '../lib/format.ts';
import { Action } from '../ui/action.tsx';
import { RetryAction } from './retry/retry-action.tsx';

/** The actions available for a job in its current state. */
export function JobActions({ job }: { job: Job }) {
  const { id, state, parent_id } = job;
  const name = `“${jobName(job)}”`;
  const act = (method: string, path: string, done: string) => () => call(method, path).then(() => `${done} ${name}`);
  // A dead subagent is handled by its parent, and is not in the dead-letter queue.
  const isDeadLetter = state === 'dead' && !parent_id;

  return (
    <>
      {isDeadLetter && <RetryAction label="Retry" subject={name} selector={{ job_ids: [id] }} />}
      {(isDeadLetter || state === 'queued') && <SkipAction job={job} />}
      {isDeadLetter && (
        <Action
          label="Drop"
          destructive
          question={`Drop ${name}?`}
          run={act('DELETE', `/v1/dead-letters/${id}`, 'Dropped')}
        >
          <p>The job is cancelled, with every job that depends on it. This cannot be undone.</p>
        </Action>
      )}
      {(state === 'queued' || state === 'running') && (
        <Action
          label="Cancel job"
          destructive
          question={`Cancel ${name}?`}
          run={act('POST', `${jobPath(id)}/cancel`, 'Cancelled')}
        >
          <p>Its subagents and every job that depends on it are cancelled too. This cannot be undone.</p>
        </Action>
      )}
    </>
  );
}

export function SkipAction({ job }: { job: Job }) {
  const name = `“${jobName(job)}”`;
  const skip = () => call('POST', `${jobPath(job.id)}/skip`).then(() => `Skipped ${name}`);
  return (
    <Action label="Skip" destructive question={`Skip ${name}?`} run={skip}>
      <p>Jobs that depend on it will run without its work. A skipped job cannot be retried.</p>
    </Action>
  );
}
