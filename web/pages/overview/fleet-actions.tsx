import { call } from '../../api/http.ts';
import type { LimitsView } from '../../api/types.ts';
import { Action, NumberField, numberIn } from '../../ui/action.tsx';

const change = (body: object) => call<LimitsView>('PATCH', '/v1/limits', { body });

async function setCap(form: FormData): Promise<string> {
  const { max_concurrent } = await change({ max_concurrent: numberIn(form, 'max_concurrent') });
  return `The cap is now ${max_concurrent}`;
}

export function FleetActions({ limits: { paused, max_concurrent } }: { limits: LimitsView }) {
  return (
    <>
      <Action label="Change the cap" confirmLabel="Save" question="How many jobs may run at once?" run={setCap}>
        <NumberField label="Running jobs, across all workers" name="max_concurrent" defaultValue={max_concurrent} />
        <p className="muted small">
          The cap applies immediately and survives restarts. Leave it empty to use the config file’s value.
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
