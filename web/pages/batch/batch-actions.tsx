import { batchPath, call } from '../../api/http.ts';
import type { Batch, BatchPatch } from '../../api/types.ts';
import { editedLimits, LimitField } from '../../components/limit-fields.tsx';
import { RetryAction } from '../../components/retry/retry-action.tsx';
import { batchName, counted } from '../../lib/format.ts';
import { Action } from '../../ui/action.tsx';

const LIMITS = [
  { name: 'max_concurrent', label: 'Jobs at once' },
  { name: 'budget_usd', label: 'Budget in dollars', step: 'any' },
  { name: 'budget_tokens', label: 'Budget in tokens' },
] as const;

export function BatchActions({ batch }: { batch: Batch }) {
  const { id, state, paused, counts } = batch;
  if (state === 'succeeded' || state === 'cancelled') return null;

  const change = (body: BatchPatch, done: string) => call('PATCH', batchPath(id), { body }).then(() => done);
  async function setLimits(form: FormData): Promise<string> {
    const edited = editedLimits(form);
    return Object.keys(edited).length > 0 ? change(edited, 'Saved the limits') : 'Nothing was changed';
  }
  const cancel = () => call('POST', `${batchPath(id)}/cancel`).then(() => 'Cancelled the batch');
  // When the batch has no dead jobs, a retry lands any missing work and runs `final_verify` again.
  const recheck = () =>
    call('POST', '/v1/dead-letters/retry', { body: { batch_id: id } }).then(() => 'Verifying again');

  return (
    <>
      {state === 'incomplete' && counts.dead === 0 && <Action label="Verify again" run={recheck} />}
      {counts.dead > 0 && (
        <RetryAction label="Retry dead jobs" subject={counted(counts.dead, 'dead job')} selector={{ batch_id: id }} />
      )}
      <Action label="Limits" confirmLabel="Save" question="Change the batch’s limits" run={setLimits}>
        {LIMITS.map((limit) => (
          <LimitField key={limit.name} {...limit} value={batch[limit.name]} placeholder="No limit" />
        ))}
      </Action>
      {(state === 'running' || paused) && (
        <Action
          label={paused ? 'Resume' : 'Pause'}
          run={() => change({ paused: !paused }, paused ? 'Resumed' : 'Paused')}
        />
      )}
      <Action label="Cancel batch" destructive question={`Cancel “${batchName(batch)}”?`} run={cancel}>
        <p>
          This cancels {counted(counts.queued + counts.running + counts.dead, 'job')}, and cannot be undone. Work that
          has landed stays.
        </p>
      </Action>
    </>
  );
}
