import { call } from '../../api/http.ts';
import type { LimitsView } from '../../api/types.ts';
import { editedLimits, LimitField } from '../../components/limit-fields.tsx';
import { Action } from '../../ui/action.tsx';

const change = (body: object) => call<LimitsView>('PATCH', '/v1/limits', { body });

async function saveLimits(form: FormData): Promise<string> {
  const edited = editedLimits(form);
  if (Object.keys(edited).length === 0) return 'Nothing was changed';
  const { max_concurrent } = await change(edited);
  return 'max_concurrent' in edited ? `The cap is now ${max_concurrent}` : 'Saved the daily budget';
}

export function FleetActions({ limits }: { limits: LimitsView }) {
  const { paused, max_concurrent, daily_budget_usd, daily_budget_tokens } = limits;
  return (
    <>
      <Action label="Change the cap" confirmLabel="Save" question="How many jobs may run at once?" run={saveLimits}>
        <LimitField label="Running jobs, across all workers" name="max_concurrent" value={max_concurrent} />
        <p className="muted small">
          The cap survives restarts. A lower one stops no job that is running. Leave it empty to use the config file’s
          value.
        </p>
      </Action>
      <Action label="Daily budget" confirmLabel="Save" question="How much may be spent in a day?" run={saveLimits}>
        <LimitField label="Dollars a day" name="daily_budget_usd" step="any" value={daily_budget_usd} />
        <LimitField label="Tokens a day" name="daily_budget_tokens" value={daily_budget_tokens} />
        <p className="muted small">
          When a budget is spent, jobs wait for the next day. Leave a field empty to use the config file’s value, if it
          has one.
        </p>
      </Action>
      {/* The key closes an open dialog if someone else pauses, so that confirming it cannot resume the fleet. */}
      <Action
        key={`${paused}`}
        label={paused ? 'Resume all' : 'Pause all'}
        question={paused ? undefined : 'Pause every job?'}
        run={() => change({ paused: !paused }).then(() => (paused ? 'Resumed' : 'Paused'))}
      >
        <p>No model call starts until you resume. Jobs keep their turns and files.</p>
      </Action>
    </>
  );
}
