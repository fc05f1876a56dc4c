import { call, jobPath } from '../api/http.ts';
import type { Job, Retry } from '../api/types.ts';
import { counted, jobName } from '../lib/format.ts';
import { Action, Field, NumberField, numberIn } from '../ui/action.tsx';

interface RetryProps {
  label: string;
  /** Describes the selected jobs, for the dialog's title. */
  subject: string;
  selector: Retry;
  /** Whether to ask for a new budget for each job. */
  overBudget?: boolean;
}

export function RetryAction({ label, subject, selector, overBudget }: RetryProps) {
  async function retry(form: FormData): Promise<string> {
    const [budget_usd, budget_tokens] = ['budget_usd', 'budget_tokens'].map(
      (name) => numberIn(form, name) ?? undefined,
    );
    const body: Retry = {
      ...selector,
      from: form.get('from') as Retry['from'],
      message: (form.get('message') as string).trim() || undefined,
      overrides: (budget_usd ?? budget_tokens) === undefined ? undefined : { budget_usd, budget_tokens },
    };
    const { retried } = await call<{ retried: number }>('POST', '/v1/dead-letters/retry', { body });
    return `Retried ${counted(retried, 'job')}`;
  }

  return (
    <Action label={label} confirmLabel="Retry" question={`Retry ${subject}?`} run={retry}>
      <Field name="Resume from">
        <select name="from">
          <option value="checkpoint">The last turn: keep the conversation and files</option>
          <option value="files">The files: discard the conversation</option>
          <option value="scratch">Scratch: discard both</option>
        </select>
      </Field>
      <Field name="Message for the agent (optional)">
        <textarea name="message" rows={3} />
      </Field>
      {overBudget && (
        <>
          <NumberField label="New budget for each job, in dollars (optional)" name="budget_usd" step="any" />
          <NumberField label="New budget for each job, in tokens (optional)" name="budget_tokens" />
        </>
      )}
    </Action>
  );
}

/** The actions available for a job in its current state. */
export function JobActions({ job }: { job: Job }) {
  const { id, state, parent_id, last_error } = job;
  const name = `“${jobName(job)}”`;
  const act = (method: string, path: string, done: string) => () => call(method, path).then(() => `${done} ${name}`);
  // A dead subagent is handled by its parent, and is not in the dead-letter queue.
  const isDeadLetter = state === 'dead' && !parent_id;

  return (
    <>
      {isDeadLetter && (
        <RetryAction
          label="Retry"
          subject={name}
          selector={{ job_ids: [id] }}
          overBudget={last_error?.reason === 'budget_exceeded'}
        />
      )}
      {(isDeadLetter || state === 'queued') && (
        <Action label="Skip" destructive question={`Skip ${name}?`} run={act('POST', `${jobPath(id)}/skip`, 'Skipped')}>
          <p>Jobs that depend on it will run without its work. A skipped job cannot be retried.</p>
        </Action>
      )}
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
