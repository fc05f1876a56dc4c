// Turns the answers in the retry dialog into requests. Each answer applies only to the jobs that it was asked for.
import { RESTART_FROM } from '../../../src/client/next-steps/retry-steps.ts';
import { chunksOf, groupBy } from '../../../src/jobs/collections.ts';
import { LIMITS } from '../../../src/jobs/limits.ts';
import type { Reason, Retry, RetryPreview, SpentBudget } from '../../api/types.ts';
import { WAIVERS } from './waivers.ts';

export type From = NonNullable<Retry['from']>;

export const defaultFrom = (reason: Reason): From => RESTART_FROM[reason] ?? 'checkpoint';

interface Override {
  name: 'model' | 'setup' | 'timeout_seconds';
  label: string;
  type?: 'number';
  /** The failures that are likely to repeat while the field stays as it is. */
  reasons: Reason[];
}

export const OVERRIDES: Override[] = [
  { name: 'model', label: 'Another model', reasons: ['invalid_request', 'context_overflow', 'refused'] },
  { name: 'setup', label: 'Another setup command', reasons: ['setup_failed'] },
  { name: 'timeout_seconds', label: 'A longer timeout, in seconds', type: 'number', reasons: ['timeout'] },
];

export const fieldNameOf = ({ account, batch_id = account, unit }: SpentBudget): string => `${batch_id}_${unit}`;

/** A person has refused the work of a reverted job, so it is retried among others only on request. */
export const isOptional = (reason: Reason, groups: RetryPreview['groups']): boolean =>
  reason === 'reverted' && groups.length > 1;

export interface RetryPlan {
  /** The new limits of batches and of the day, which must be set first. */
  raises: { budget: SpentBudget; limit: number }[];
  retries: Retry[];
  /** The number of jobs that are left dead, because a budget that was not raised would end them at once. */
  leftDead: number;
}

/** `answers` holds the dialog's fields by name. A checkbox has the name of the reason that it is about. */
export function planRetry({ groups, spent_budgets }: RetryPreview, answers: FormData): RetryPlan {
  const answerTo = (name: string): string | undefined => (answers.get(name) as string | null)?.trim() || undefined;
  const raises: RetryPlan['raises'] = [];
  const leftDead = new Set<string>();
  const newBudgets = new Map<string, Retry['overrides']>();

  for (const budget of spent_budgets) {
    const answer = answerTo(fieldNameOf(budget));
    if (answer === undefined) {
      if (budget.account !== 'day') for (const id of budget.job_ids) leftDead.add(id);
    } else if (budget.account === 'job') {
      const field = { [`budget_${budget.unit}`]: Number(answer) };
      for (const id of budget.job_ids) newBudgets.set(id, { ...newBudgets.get(id), ...field });
    } else {
      raises.push({ budget, limit: Number(answer) });
    }
  }

  const overridesFor = (reason: Reason): Retry['overrides'] =>
    Object.fromEntries(
      OVERRIDES.flatMap(({ name, reasons, type }) => {
        const answer = reasons.includes(reason) && answerTo(name);
        return answer ? [[name, type === 'number' ? Number(answer) : answer]] : [];
      }),
    );

  const retries = groups.flatMap(({ reason, job_ids }) => {
    if (isOptional(reason, groups) && !answers.has(reason)) return [];
    const waived = answers.has(reason) ? WAIVERS[reason]?.overrides : undefined;
    const how = { from: (answerTo('from') as From | undefined) ?? defaultFrom(reason), message: answerTo('message') };
    const retried = job_ids.filter((id) => !leftDead.has(id));
    return [...groupBy(retried, (id) => JSON.stringify(newBudgets.get(id))).values()].flatMap((ids) => {
      const overrides = { ...overridesFor(reason), ...waived, ...newBudgets.get(ids[0] ?? '') };
      return chunksOf(ids, LIMITS.jobIdsPerRetry).map((chunk) => ({ ...how, job_ids: chunk, overrides }));
    });
  });
  // Only overrides can be refused. They go first, so that a mistake is found before the other jobs have started.
  const countOverrides = ({ overrides }: { overrides: object }): number => Object.keys(overrides).length;
  return { raises, retries: retries.sort((a, b) => countOverrides(b) - countOverrides(a)), leftDead: leftDead.size };
}
