import { sum } from '../../../src/jobs/collections.ts';
import { REMEDIES } from '../../../src/jobs/remedies.ts';
import type { RetryPreview, SpentBudget } from '../../api/types.ts';
import { counted, dollars, label, whole } from '../../lib/format.ts';
import { Checkbox, Field, NumberField } from '../../ui/action.tsx';
import { Callout } from '../../ui/callout.tsx';
import { Message } from '../../ui/text.tsx';
import { useBatchName } from '../batch-name.tsx';
import { defaultFrom, fieldNameOf, isOptional, OVERRIDES } from './retry-plan.ts';
import { WAIVERS } from './waivers.ts';

/** The fields of the retry dialog that depend on why the jobs died. */
export function RetryFields({ groups, spent_budgets, warnings }: RetryPreview) {
  if (groups.length === 0) return <p className="muted">No job is left to retry.</p>;
  const total = sum(groups.map(({ job_ids }) => job_ids.length));
  const [from, ...otherFroms] = new Set(groups.map(({ reason }) => defaultFrom(reason)));
  // The budgets' own fields say more than the general advice does.
  const advised = groups.filter(({ reason }) => reason !== 'budget_exceeded');

  return (
    <>
      {advised.length > 0 && (
        <ul className="stack tight small muted">
          {advised.map(({ reason, job_ids }) => (
            <li key={reason}>
              <strong>{total > 1 ? `${label(reason)} (${whole(job_ids.length)})` : label(reason)}.</strong>{' '}
              <Message text={REMEDIES[reason].hint} />
              {isOptional(reason, groups) && (
                <Checkbox name={reason} label={`Also retry ${counted(job_ids.length, 'reverted job')}`} />
              )}
              {WAIVERS[reason] && <Checkbox name={reason} label={`Accept the work ${WAIVERS[reason].label}`} />}
            </li>
          ))}
        </ul>
      )}
      {warnings.map((warning) => (
        <Callout key={warning} tone="amber">
          <Message text={warning} />
        </Callout>
      ))}
      {spent_budgets.map((budget, index) => (
        <BudgetField key={fieldNameOf(budget)} budget={budget} total={total} isFirst={index === 0} />
      ))}
      {OVERRIDES.map(({ name, label: text, type, reasons }) => {
        const count = sum(groups.map(({ reason, job_ids }) => (reasons.includes(reason) ? job_ids.length : 0)));
        if (count === 0) return null;
        return (
          <Field key={name} name={`${text} (optional${count < total ? `, for ${counted(count, 'job')}` : ''})`}>
            <input name={name} type={type} autoComplete="off" spellCheck={false} />
          </Field>
        );
      })}
      <Field name="Resume from">
        <select name="from" defaultValue={otherFroms.length > 0 ? '' : from}>
          {otherFroms.length > 0 && <option value="">The latest point that can work for each job</option>}
          <option value="checkpoint">The last turn: keep everything</option>
          <option value="files">The files: discard the conversation</option>
          <option value="scratch">Scratch: discard the files too</option>
        </select>
      </Field>
    </>
  );
}

const FIELD_LABELS = { job: 'New budget for each job', batch: 'New budget for the batch', day: 'New daily budget' };

/** Rounds up to the last digit that `dollars` shows, so that the amount shown is enough. */
function roundUp(usd: number): number {
  const scale = usd < 0.1 ? 10_000 : 100;
  return (Math.floor(usd * scale) + 1) / scale;
}

function BudgetField({ budget, total, isFirst }: { budget: SpentBudget; total: number; isFirst: boolean }) {
  const { account, batch_id, unit, limit, spent, needed, job_ids } = budget;
  const batch = useBatchName(batch_id);
  const amount = unit === 'usd' ? dollars : (tokens: number) => counted(tokens, 'token');
  const least = unit === 'usd' ? roundUp(needed) : needed + 1;
  const jobs = total === 1 ? 'the job' : counted(job_ids.length, 'job');
  const isSeveral = account === 'job' && job_ids.length > 1;
  const whose = {
    job: isSeveral ? 'Each job’s own budget' : `${total === 1 ? 'The' : 'One'} job’s own budget`,
    batch: `The budget of “${batch}”`,
    day: 'Today’s budget',
  }[account];

  return (
    <Callout tone="amber">
      <div className="stack tight">
        <p>
          {whose} cannot pay for another call: {isSeveral && 'up to '}
          {unit === 'usd' ? dollars(spent) : whole(spent)} of {amount(limit)} spent. Unless you raise it, {jobs} will{' '}
          {account === 'day' ? 'wait for another day' : 'stay dead'}.
        </p>
        <NumberField
          label={`${FIELD_LABELS[account]}, in ${unit === 'usd' ? 'dollars' : 'tokens'}`}
          name={fieldNameOf(budget)}
          step={unit === 'usd' ? 'any' : 1}
          min={least}
          autoFocus={isFirst}
        />
        <p className="small muted">Give the new total. One more call needs at least {amount(least)}.</p>
      </div>
    </Callout>
  );
}
