import { PRICES } from '../../../src/cli/commands/demo/temp-daemon.ts';
import type { Job } from '../../../src/jobs/job.ts';
import type { Tokens } from '../../../src/jobs/usage.ts';
import { taskOf } from '../model.ts';
import type { SeenCall } from '../provider.ts';
import { type Check, groupBy, sum, violationsOf } from './finding.ts';
import { outagesOf } from './outages.ts';

/** Sums of dollars are floating-point here, and whole billionths in Sluice. */
const ROUNDING_USD = 1e-6;

/** The tokens that count against a budget. */
const tokensIn = (used: Tokens): number => used.input_tokens + used.cache_write_tokens + used.output_tokens;

const usdFor = (used: Tokens): number =>
  (used.input_tokens * PRICES.input_usd_per_million +
    used.cache_read_tokens * PRICES.cache_read_usd_per_million +
    used.cache_write_tokens * PRICES.cache_write_usd_per_million +
    used.output_tokens * PRICES.output_usd_per_million) /
  1e6;

/** What the provider charged for these jobs. */
function chargeFor(jobs: Job[], calls: SeenCall[]): { tokens: number; usd: number } {
  const tasks = new Set<string | undefined>(jobs.map(taskOf));
  const used = calls.filter(({ task }) => tasks.has(task)).map(({ tokens }) => tokens);
  return { tokens: sum(used.map(tokensIn)), usd: sum(used.map(usdFor)) };
}

/** Each turn that was paid twice must have been in flight at a fault. Matching totals are not enough. */
export const checkPaidOnce: Check = ({ calls, faults }) => {
  const served = calls.filter(({ outcome }) => outcome === 'served');
  const exposed = [...groupBy(calls, ({ worker = '' }) => worker)].flatMap(([worker, own]) => {
    const outages = outagesOf(worker, faults);
    return own.filter(({ startedAt, endedAt = Infinity }) =>
      outages.some((s) => startedAt <= s.to && endedAt >= s.from),
    );
  });
  const turns = groupBy(served, ({ task, turn }) => `turn ${turn} of ${task}`);
  return {
    summary: `${served.length - turns.size} of ${served.length} calls paid twice; ${exposed.length} were in flight at a fault`,
    violations: [...turns]
      .filter(([, paid]) => paid.filter((call) => !exposed.includes(call)).length > 1)
      .map(
        ([turn, paid]) =>
          `${turn} was paid again with no fault to explain it: calls ${paid.map(({ number }) => number).join(', ')}`,
      ),
  };
};

export const checkBudgets: Check = ({ jobs, batches, calls }) => {
  const accounts = [
    ...jobs.map((job) => ({ ...job, payers: jobs.filter(({ id, parent_id }) => [id, parent_id].includes(job.id)) })),
    ...batches.map((batch) => ({ ...batch, payers: jobs.filter(({ batch_id }) => batch_id === batch.id) })),
  ].filter(({ budget_usd, budget_tokens }) => budget_usd ?? budget_tokens);
  const shares = accounts.map(({ id, budget_usd, budget_tokens, payers }) => {
    const { tokens, usd } = chargeFor(payers, calls);
    return { id, percent: 100 * Math.max(tokens / (budget_tokens ?? Infinity), usd / (budget_usd ?? Infinity)) };
  });
  return {
    summary: `${shares.length} budgets; the fullest at ${Math.max(0, ...shares.map(({ percent }) => percent)).toFixed(0)}%`,
    violations: shares
      .filter(({ percent }) => percent > 100)
      .map(({ id, percent }) => `${id} spent ${percent.toFixed(1)}%`),
  };
};

/** The provider's charge must lie between Sluice's reported usage and that usage plus its unconfirmed amount. */
export const checkBilling: Check<'jobs' | 'batches' | 'calls'> = ({ jobs, batches, calls }) => {
  const accounts = [
    ...jobs.map((job) => ({ ...job, charge: chargeFor([job], calls) })),
    ...batches.map((batch) => {
      const own = jobs.filter(({ batch_id }) => batch_id === batch.id);
      return { ...batch, charge: chargeFor(own, calls) };
    }),
  ];
  const violations = accounts.flatMap(({ id, usage, unconfirmed, charge }) => {
    const [tokens, usd] = [tokensIn(usage), usage.cost_usd ?? 0];
    // A stream that breaks immediately has reported one output token, which the simulator does not charge for.
    const announced = {
      ...usage,
      input_tokens: 0,
      cache_read_tokens: 0,
      cache_write_tokens: 0,
      output_tokens: unconfirmed.calls,
    };
    return violationsOf(
      (charge.tokens < tokens - tokensIn(announced) || charge.tokens > tokens + unconfirmed.tokens) &&
        `${id} was charged ${charge.tokens} tokens, and reports ${tokens} with ${unconfirmed.tokens} unconfirmed`,
      (charge.usd < usd - usdFor(announced) - ROUNDING_USD ||
        charge.usd > usd + (unconfirmed.cost_usd ?? 0) + ROUNDING_USD) &&
        `${id} was charged $${charge.usd}, and reports $${usd} with $${unconfirmed.cost_usd} unconfirmed`,
    );
  });
  const total = (of: (job: Job) => number | null): number => sum(jobs.map((job) => of(job) ?? 0));
  return {
    summary:
      `$${chargeFor(jobs, calls).usd.toFixed(2)} charged; $${total(({ usage }) => usage.cost_usd).toFixed(2)} reported, and up to ` +
      `$${total(({ unconfirmed }) => unconfirmed.cost_usd).toFixed(2)} in ${total(({ unconfirmed }) => unconfirmed.calls)} unconfirmed calls`,
    violations,
  };
};
