import { useQuery, useQueryClient } from '@tanstack/react-query';
import { batchPath, call } from '../../api/http.ts';
import { RETRY_PATH, retryPreviewQuery } from '../../api/queries.ts';
import type { Retry } from '../../api/types.ts';
import { counted } from '../../lib/format.ts';
import { Action, Field } from '../../ui/action.tsx';
import { Load } from '../../ui/load.tsx';
import { RetryFields } from './retry-fields.tsx';
import { planRetry, type RetryPlan } from './retry-plan.ts';

type Selector = Retry & { cause?: string };

const raise = ({ budget: { batch_id, unit }, limit }: RetryPlan['raises'][number]) =>
  batch_id
    ? call('PATCH', batchPath(batch_id), { body: { [`budget_${unit}`]: limit } })
    : call('PATCH', '/v1/limits', { body: { [`daily_budget_${unit}`]: limit } });

async function carryOut({ raises, retries, leftDead }: RetryPlan): Promise<string> {
  if (retries.length === 0 && leftDead > 0)
    throw new Error('Enter a higher budget. Without one, a retry would fail again at once.');
  await Promise.all(raises.map(raise));
  let total = 0;
  for (const body of retries) total += (await call<{ retried: number }>('POST', RETRY_PATH, { body })).retried;
  const done = `Retried ${counted(total, 'job')}`;
  return leftDead > 0 ? `${done}, and left ${counted(leftDead, 'job')} with a spent budget` : done;
}

interface Props {
  label: string;
  /** Describes the selected jobs, for the dialog's title. */
  subject: string;
  selector: Selector;
}

/** Retries dead jobs, and asks for whatever they need in order not to die again at once. */
export function RetryAction({ label, subject, selector }: Props) {
  const cache = useQueryClient();
  const retry = async (form: FormData) =>
    carryOut(planRetry(await cache.fetchQuery(retryPreviewQuery(selector)), form));

  return (
    <Action label={label} confirmLabel="Retry" question={`Retry ${subject}?`} run={retry}>
      <PreviewedFields selector={selector} />
      <Field name="Message for the agent (optional)">
        <textarea name="message" rows={3} />
      </Field>
    </Action>
  );
}

function PreviewedFields({ selector }: { selector: Selector }) {
  return <Load query={useQuery(retryPreviewQuery(selector))}>{(preview) => <RetryFields {...preview} />}</Load>;
}
