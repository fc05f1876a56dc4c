// Finds what would stop dead jobs as soon as they are retried. It compares budgets with what is spent now, because a
// budget may have been raised since a job died of it, or spent since a job died of something else.
import { createCalendar } from '../gate/calendar.ts';
import { type ModelMetadata, maxPrice, modelMetadata } from '../gate/prices.ts';
import { findShortfall } from '../jobs/budget-shortfall.ts';
import { groupBy } from '../jobs/collections.ts';
import type { Job, Unconfirmed, Usage } from '../jobs/job.ts';
import type { RetryPreview, SpentBudget } from '../jobs/retry-preview.ts';
import { routeKey, routesIn } from '../jobs/routes.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { fromNanoUsd, knownUsd, promptTokens } from '../jobs/usage.ts';
import type { DeadJobRetry, DeadLetter } from '../store/jobs/dead-letters.ts';
import type { PlanningContext } from './context.ts';
import { JobValidator } from './job-validator.ts';

const UNITS = ['usd', 'tokens'] as const;
type Amounts = Record<(typeof UNITS)[number], number>;

interface Account extends Pick<SpentBudget, 'account' | 'batch_id'> {
  limits: Partial<Amounts>;
  spent: Amounts;
}

const limitsOf = ({ budget_usd, budget_tokens }: Pick<JobSpec, 'budget_usd' | 'budget_tokens'>): Partial<Amounts> => ({
  usd: budget_usd,
  tokens: budget_tokens,
});

/** What counts against a budget: all but cache reads, and the most that lost calls may have cost. */
const spendingOf = ({ usage, unconfirmed }: { usage: Usage; unconfirmed: Unconfirmed }): Amounts => ({
  usd: knownUsd(usage) + (unconfirmed.cost_usd ?? 0),
  tokens: usage.input_tokens + usage.cache_write_tokens + usage.output_tokens + unconfirmed.tokens,
});

/**
 * What a budget must have left for a job's next call: what the call that it refused needed, or else the job's average
 * turn. As at the gate, cached input counts in full, because the cache may have expired.
 */
function nextCallOf({ last_error, usage, turns }: Job, model: ModelMetadata | undefined): Amounts {
  const refused = last_error?.reason === 'budget_exceeded' ? findShortfall(last_error.message) : undefined;
  const tokens = refused?.unit === 'tokens' ? refused.nextCall : Math.ceil(promptTokens(usage) / Math.max(turns, 1));
  const price = model && maxPrice(model, tokens);
  return { tokens, usd: refused?.unit === 'usd' ? refused.nextCall : fromNanoUsd(tokens * (price?.input ?? 0)) };
}

const ownAccountOf = ({ usage, usage_with_children = usage, unconfirmed }: Job, spec: JobSpec): Account => ({
  account: 'job',
  limits: limitsOf(spec),
  spent: spendingOf({ usage: usage_with_children, unconfirmed }),
});

async function readDayAccount({ store, config }: PlanningContext): Promise<Account> {
  const limits = (await store.limits.read())?.inForce;
  return {
    account: 'day',
    limits: { usd: limits?.daily_budget_usd, tokens: limits?.daily_budget_tokens },
    spent: spendingOf(await store.calls.spentOn(createCalendar(config.timezone).dayAt(Date.now()))),
  };
}

/** `batchId` is null for the jobs outside a batch. */
async function readBatchAccounts({ store }: PlanningContext, batchId: string | null): Promise<Account[]> {
  const batch = batchId && (await store.batches.get(batchId));
  return batch ? [{ account: 'batch', batch_id: batch.id, limits: limitsOf(batch), spent: spendingOf(batch) }] : [];
}

function spentBudgetsOf(job: Job, nextCall: Amounts, accounts: Account[]): SpentBudget[] {
  return accounts.flatMap(({ limits, spent: spending, ...owner }) =>
    UNITS.flatMap((unit) => {
      const [limit = Infinity, spent, needed] = [limits[unit], spending[unit], spending[unit] + nextCall[unit]];
      return limit <= spent || limit < needed ? [{ ...owner, unit, limit, spent, needed, job_ids: [job.id] }] : [];
    }),
  );
}

function merge(budgets: SpentBudget[]): SpentBudget[] {
  const groups = groupBy(budgets, ({ account, batch_id, unit }) => `${account} ${batch_id} ${unit}`);
  return [...groups.values()].map((group) => ({
    ...group.reduce((highest, budget) => ({
      ...highest,
      limit: Math.max(highest.limit, budget.limit),
      spent: Math.max(highest.spent, budget.spent),
      needed: Math.max(highest.needed, budget.needed),
    })),
    job_ids: group.flatMap(({ job_ids }) => job_ids),
  }));
}

export async function previewRetry(
  context: PlanningContext,
  planned: [DeadLetter, DeadJobRetry][],
): Promise<RetryPreview> {
  const metadata = new Map(
    routesIn(planned.map(([, { spec }]) => spec)).map((route) => {
      const provider = context.config.providers.get(route.provider);
      return [routeKey(route), provider && modelMetadata(provider, route.model)];
    }),
  );
  const day = await readDayAccount(context);
  const budgets: SpentBudget[] = [];
  const underUsdBudget: JobSpec[] = [];
  for (const [batchId, members] of groupBy(planned, ([{ job }]) => job.batch_id)) {
    const shared = [...(await readBatchAccounts(context, batchId)), day];
    for (const [{ job }, { spec }] of members) {
      const accounts = [ownAccountOf(job, spec), ...shared];
      budgets.push(...spentBudgetsOf(job, nextCallOf(job, metadata.get(routeKey(spec))), accounts));
      if (accounts.some(({ limits }) => limits.usd !== undefined)) underUsdBudget.push(spec);
    }
  }

  return {
    groups: [...groupBy(planned, ([{ reason }]) => reason)]
      .map(([reason, members]) => ({ reason, job_ids: members.map(([{ job }]) => job.id) }))
      .sort((a, b) => b.job_ids.length - a.job_ids.length),
    spent_budgets: merge(budgets),
    warnings: new JobValidator(context.config).unpriced(routesIn(underUsdBudget)),
  };
}
