import { describeShortfall } from '../jobs/budget-shortfall.ts';
import { failed, type Outcome, REQUEUE, type Waiting, type WaitQueue } from '../jobs/outcome.ts';
import type { Route } from '../jobs/routes.ts';
import { fromNanoUsd } from '../jobs/usage.ts';
import type { Budget, Closed, Deferred } from '../store/gate/calls.ts';
import type { Calendar } from './calendar.ts';
import type { Caller } from './caller.ts';
import type { SendResult } from './metered-model-client.ts';
import { unpricedMessage } from './prices.ts';

export type Parked = Extract<Closed, { kind: 'parked' }> & { provider: string };

/** The dashboard, the CLI and MCP all show these, so they name no route or flag. */
const REMEDIES = {
  job: 'Retry the job with a higher budget.',
  batch: "Raise the batch's budget, then retry its dead jobs.",
  key: 'It does not renew. Create another client key, with a higher budget_usd.',
  day: 'The call exceeds the whole daily budget. Raise the daily budget.',
};
const FUNDS = { batch: "the batch's budget", day: "today's budget", quota: "the provider's quota" };
const CLOCK_SKEW_MS = 1000;

function describeRefusal({ account, unit, limit, spent }: Budget, needs: number): string {
  if (unit === 'tokens') return describeShortfall({ account, unit, limit, spent, nextCall: needs });
  const amounts = { limit: fromNanoUsd(limit), spent: fromNanoUsd(spent), nextCall: fromNanoUsd(needs) };
  return describeShortfall({ account, unit: 'usd', ...amounts });
}

const waitQueueOf = ({ provider, as_of, ms }: Parked): WaitQueue => ({ name: provider, as_of, ms });

/** A job waits for whichever of its providers comes back first. */
export function waitingForAny(parked: Parked[]): Waiting {
  return { on: parked[0]?.on ?? 'provider', detail: parked[0]?.detail, waitQueues: parked.map(waitQueueOf) };
}

/** A job that waits for a fallback also wakes if one of its parked providers resumes first. */
export function orUntilResumed(waiting: Waiting, parked: Parked[]): Waiting {
  return { ...waiting, waitQueues: [...(waiting.waitQueues ?? []), ...parked.map(waitQueueOf)] };
}

export const waitingForFunds = ({ fund, queues }: Deferred): Waiting => ({
  on: 'budget',
  detail: `What is left of ${FUNDS[fund]} is kept for the jobs that are further along`,
  waitQueues: queues,
});

function waitingForTomorrow(
  { budget, needs, as_of, day }: Extract<SendResult, { kind: 'over_budget' }>,
  caller: Caller,
  calendar: Calendar,
): Waiting {
  const detail = describeRefusal(budget, needs);
  // The day comes from the worker's clock and the time from Redis's. If they disagree near midnight, retry soon.
  const ms = calendar.dayAt(as_of) === day ? calendar.nextDayAt(as_of) - as_of : CLOCK_SKEW_MS;
  if (needs <= budget.limit) return { on: 'budget', detail, waitQueues: [{ name: ':day', as_of, ms }] };
  // This job gets its own wait queue. In the shared one it would be denied each day, and block the jobs that fit.
  return { on: 'budget', detail: `${detail} ${REMEDIES.day}`, waitQueues: [{ name: `:${caller.id}`, as_of, ms }] };
}

/** The outcome of an attempt whose call the gate did not admit. */
export function outcomeForDenial(
  denial: Exclude<SendResult, { kind: 'sent' | 'held' | 'warming' | 'parked' | 'overloaded' | 'snooze' }>,
  caller: Caller,
  route: Route,
  calendar: Calendar,
): Outcome {
  switch (denial.kind) {
    case 'revoked':
      return denial;
    case 'paused':
      return REQUEUE;
    case 'deferred':
      return { kind: 'wait', wait: waitingForFunds(denial) };
    case 'unpriced':
      return failed('budget_exceeded', unpricedMessage(route.provider, route.model));
    case 'over_budget': {
      const { budget, needs } = denial;
      if (budget.account === 'day') return { kind: 'wait', wait: waitingForTomorrow(denial, caller, calendar) };
      return failed('budget_exceeded', `${describeRefusal(budget, needs)} ${REMEDIES[budget.account]}`);
    }
  }
}
