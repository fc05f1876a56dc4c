import { formatUpdateCounts, UPDATE_OUTCOME_NAMES } from '../../../../src/client/batch-wording.ts';
import type { Batch, JobChange, UpdateOutcome, UpdatePlan } from '../../../api/types.ts';
import { counted, label, oneLine, whole } from '../../../lib/format.ts';
import { Warnings } from '../notices.tsx';

const JOBS_SHOWN = 5;

const MEANINGS: Record<UpdateOutcome, string> = {
  requeued: 'They are dead, and run again from their files.',
  changed: 'They are queued, and take the change.',
  kept: 'Work that is running or has succeeded is not done again.',
  added: 'The batch does not have them yet, and they will run.',
  skipped: 'The batch no longer selects them, and they will not run.',
};

/** Names what an update would do besides changing the fields that were edited. */
function sideEffectsOf({ changed, requeued, is_reordered }: UpdatePlan, editedFields: string[]): string[] {
  const isOther = (field: string): boolean => !editedFields.includes(field);
  const jobs = [...changed, ...requeued].filter(({ fields }) => fields.some(isOther));
  const fields = [...new Set(jobs.flatMap((job) => job.fields.filter(isOther)))].map((field) => `\`${field}\``);
  return [
    jobs.length > 0 &&
      `This also resets ${fields.join(', ')} for ${counted(jobs.length, 'job')}, because an update undoes a retry’s overrides and takes the configuration’s current defaults.`,
    is_reordered &&
      'The jobs that can still run take their places in the order again: listed jobs, and then templates.',
  ].filter((effect) => effect !== false);
}

function sequelOf({ paused, estimate, last_error, state }: Batch, canary: number | undefined): string {
  const isPausedByUser = paused && !estimate && !(state === 'running' && last_error);
  const rest = canary
    ? `Up to ${counted(canary, 'more job')} will start, and then the batch pauses again.`
    : 'Every queued job will run.';
  return isPausedByUser ? `The batch stays paused until you resume it. ${rest}` : rest;
}

interface Props {
  batch: Batch;
  plan: UpdatePlan;
  canary: number | undefined;
  editedFields: string[];
}

/** What the dry run of an update says that it would do. */
export function UpdatePreview({ batch, plan, canary, editedFields }: Props) {
  const outcomes = (Object.keys(MEANINGS) as UpdateOutcome[]).filter((outcome) => plan[outcome].length > 0);
  return (
    <section className="stack tight divided" aria-label="Preview">
      <h3>Preview: {formatUpdateCounts((outcome) => plan[outcome].length)}</h3>
      {outcomes.map((outcome) => (
        <div key={outcome} className="small">
          <p>
            <strong>{label(UPDATE_OUTCOME_NAMES[outcome])}.</strong> <span className="muted">{MEANINGS[outcome]}</span>
          </p>
          <Jobs jobs={plan[outcome]} />
        </div>
      ))}
      <p className="small">
        {plan.unchanged > 0 && `Not affected: ${counted(plan.unchanged, 'job')}. `}
        {sequelOf(batch, canary)}
      </p>
      <Warnings of={[...sideEffectsOf(plan, editedFields), ...plan.warnings]} />
    </section>
  );
}

const Jobs = ({ jobs }: { jobs: JobChange[] }) => (
  <ul className="job-links">
    {jobs.slice(0, JOBS_SHOWN).map(({ id, key }, index) => (
      <li key={index}>{oneLine(key ?? id ?? '(no key)', 300)}</li>
    ))}
    {jobs.length > JOBS_SHOWN && <li className="muted">and {whole(jobs.length - JOBS_SHOWN)} more</li>}
  </ul>
);
