import type { KeyboardEvent } from 'react';
import { call, jobPath } from '../../api/http.ts';
import type { Job } from '../../api/types.ts';
import { jobName } from '../../lib/format.ts';
import { Action, Field } from '../../ui/action.tsx';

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
      <label className="row">
        {/* The checkbox gets the focus first, and an accidental Enter must be harmless. */}
        <input type="checkbox" name="cascade" onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()} />{' '}
        Cascade: also revert its landed dependents
      </label>
    </Action>
  );
}
