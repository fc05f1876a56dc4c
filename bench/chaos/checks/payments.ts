import { PRICES } from '../../../src/cli/commands/demo/temp-daemon.ts';
import type { Job } from '../../../src/jobs/job.ts';
import type { Tokens } from '../../../src/jobs/usage.ts';
import { taskOf } from '../model.ts';
import type { SeenCall } from '../provider.ts';
import { broken, type Check, groupBy, sum } from './finding.ts';
import { silencesOf } from './silences.ts';

/** Sums of dollars are floating-point here, and whole billionths in Sluice. */
const ROUNDING_USD = 1e-6;

/** As a budget counts them. */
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

/** Not only the totals must agree: each turn that was paid again must itself have been in flight at a fault. */
export const paidOnce: Check = ({ calls, faults }) => {
  const served = calls.filter(({ outcome }) => outcome === 'served');
  const exposed = [...groupBy(calls, ({ worker = '' }) => worker)].flatMap(([worker, own]) => {
    const silences = silencesOf(worker, faults);
    return own.filter(({ startedAt, endedAt = Infinity }) =>
      silences.some((s) => startedAt <= s.to && endedAt >= s.from),
    );
  });
  const turns = groupBy(served, ({ task, turn }) => `turn ${turn} of ${task}`);
  return {
    figure: `${served.length - turns.size} of ${served.length} calls paid twice; ${exposed.length} were in flight at a fault`,
    breaches: [...turns]
      .filter(([, paid]) => paid.filter((call) => !exposed.includes(call)).length > 1)
      .map(
        ([turn, paid]) =>
          `${turn} was paid again with no fault to explain it: calls ${paid.map(({ number }) => number).join(', ')}`,
      ),
  };
};

export const budgetsHold: Check = ({ jobs, batches, calls }) => {
  const accounts = [
    ...jobs.map((job) => ({ ...job, payers: jobs.filter(({ id, parent_id }) => [id, parent_id].includes(job.id)) })),
    ...batches.map((batch) => ({ ...batch, payers: jobs.filter(({ batch_id }) => batch_id === batch.id) })),
  ].filter(({ budget_usd, budget_tokens }) => budget_usd ?? budget_tokens);
  const shares = accounts.map(({ id, budget_usd, budget_tokens, payers }) => {
    const { tokens, usd } = chargeFor(payers, calls);
    return { id, percent: 100 * Math.max(tokens / (budget_tokens ?? Infinity), usd / (budget_usd ?? Infinity)) };
  });
  return {
    figure: `${shares.length} budgets; the fullest at ${Math.max(0, ...shares.map(({ percent }) => percent)).toFixed(0)}%`,
    breaches: shares
      .filter(({ percent }) => percent > 100)
      .map(({ id, percent }) => `${id} spent ${percent.toFixed(1)}%`),
  };
};

/** The ledger must lie between what Sluice reports, and that plus what it says is unconfirmed. */
export const billAgrees: Check<'jobs' | 'batches' | 'calls'> = ({ jobs, batches, calls }) => {
  const accounts = [
    ...jobs.map((job) => ({ ...job, charge: chargeFor([job], calls) })),
    ...batches.map((batch) => {
      const own = jobs.filter(({ batch_id }) => batch_id === batch.id);
      return { ...batch, charge: chargeFor(own, calls) };
    }),
  ];
  const breaches = accounts.flatMap(({ id, usage, unconfirmed, charge }) => {
    const [tokens, usd] = [tokensIn(usage), usage.cost_usd ?? 0];
    // A stream that breaks at once has announced one token of output, which the simulator does not charge for.
    const announced = {
      ...usage,
      input_tokens: 0,
      cache_read_tokens: 0,
      cache_write_tokens: 0,
      output_tokens: unconfirmed.calls,
    };
    return broken(
      (charge.tokens < tokens - tokensIn(announced) || charge.tokens > tokens + unconfirmed.tokens) &&
        `${id} was charged ${charge.tokens} tokens, and reports ${tokens} with ${unconfirmed.tokens} unconfirmed`,
      (charge.usd < usd - usdFor(announced) - ROUNDING_USD ||
        charge.usd > usd + (unconfirmed.cost_usd ?? 0) + ROUNDING_USD) &&
        `${id} was charged $${charge.usd}, and reports $${usd} with $${unconfirmed.cost_usd} unconfirmed`,
    );
  });
  const total = (of: (job: Job) => number | null): number => sum(jobs.map((job) => of(job) ?? 0));
  return {
    figure:
      `$${chargeFor(jobs, calls).usd.toFixed(2)} charged; $${total(({ usage }) => usage.cost_usd).toFixed(2)} reported, and up to ` +
      `$${total(({ unconfirmed }) => unconfirmed.cost_usd).toFixed(2)} in ${total(({ unconfirmed }) => unconfirmed.calls)} unconfirmed calls`,
    breaches,
  };
};
