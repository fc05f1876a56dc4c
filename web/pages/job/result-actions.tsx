import type { KeyboardEvent } from 'react';
import { call, jobPath } from '../../api/http.ts';
import { RETRY_PATH } from '../../api/queries.ts';
import type { Job, Reason } from '../../api/types.ts';
import { WAIVERS } from '../../components/retry/waivers.ts';
import { jobName } from '../../lib/format.ts';
import { Action, Checkbox, Field } from '../../ui/action.tsx';

function submitOnControlEnter({ key, ctrlKey, metaKey, currentTarget }: KeyboardEvent<HTMLTextAreaElement>): void {
  if (key === 'Enter' && (ctrlKey || metaKey)) currentTarget.form?.requestSubmit();
}

export function SendBackAction({ job }: { job: Job }) {
  const name = `“${jobName(job)}”`;
  async function sendBack(form: FormData): Promise<string> {
    await call('POST', `${jobPath(job.id)}/send-back`, { body: { message: form.get('message') } });
    return `Sent back ${name}`;
  }

  return (
    <Action label="Send back" question={`Send back ${name}?`} run={sendBack}>
      <p>
        The agent continues from where it stopped, and its work is checked again.{' '}
        {job.commits && 'What has landed stays on the branch, and the correction lands as a further commit.'}
      </p>
      <Field name="Message for the agent (Ctrl+Enter sends it)">
        <textarea name="message" rows={4} required onKeyDown={submitOnControlEnter} />
      </Field>
    </Action>
  );
}

/** Retries a rejected job with the check that rejected it turned off. */
export function AcceptAction({ job, reason }: { job: Job; reason: Reason }) {
  const name = `“${jobName(job)}”`;
  const { label, overrides } = WAIVERS[reason] ?? {};
  async function accept(): Promise<string> {
    const { retried } = await call<{ retried: number }>('POST', RETRY_PATH, { body: { job_ids: [job.id], overrides } });
    if (retried === 0) throw new Error('The job is no longer dead, so nothing was changed.');
    return `Accepted ${name}`;
  }

  return (
    <Action label="Accept" question={`Accept ${name}?`} run={accept}>
      <p>The job is retried, and may then succeed {label}. Its other checks still run.</p>
    </Action>
  );
}

export function RevertAction({ job }: { job: Job }) {
  const name = `“${jobName(job)}”`;
  async function revert(form: FormData): Promise<string> {
    await call('POST', `${jobPath(job.id)}/revert`, { body: { cascade: form.has('cascade') } });
    return `Reverted ${name}`;
  }

  return (
    <Action label="Revert" destructive question={`Revert ${name}?`} run={revert}>
      <p>
        A new commit takes its work off the branch. The job becomes a dead letter and keeps its files, so you can still
        send it back.
      </p>
      <p>
        Jobs that depend on it wait until it lands again or is skipped. If any of them has landed, nothing is reverted
        unless you choose to cascade.
      </p>
      {/* The checkbox gets the focus first, and an accidental Enter must be harmless. */}
      <Checkbox
        name="cascade"
        label="Cascade: also revert its landed dependents"
        onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}
      />
    </Action>
  );
}
