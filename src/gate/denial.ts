import { failed, type Outcome, REQUEUE, type Waiting, type WaitQueue } from '../jobs/outcome.ts';
import type { Route } from '../jobs/routes.ts';
import { fromNanoUsd } from '../jobs/usage.ts';
import type { Budget, Closed } from '../store/gate/calls.ts';
import type { Calendar } from './calendar.ts';
import type { Caller } from './caller.ts';
import type { SendResult } from './metered-model-client.ts';
import { unpricedMessage } from './prices.ts';

export type Parked = Extract<Closed, { kind: 'parked' }> & { provider: string };

const REMEDIES = {
  job: 'Retry it with a higher budget in `overrides`.',
  batch: 'Raise it with PATCH /v1/batches/{id}, then POST /v1/dead-letters/retry.',
  day: 'It cannot go until the daily budget is raised, with PATCH /v1/limits.',
};
const CLOCKS_DISAGREE_MS = 1000;

function shortfall({ account, unit, limit, spent }: Budget, needs: number): string {
  const amount = (value: number): string =>
    unit === 'tokens' ? `${value} tokens` : `$${Number(fromNanoUsd(value).toFixed(6))}`;
  return `The ${account}'s budget is ${amount(limit)}, with ${amount(spent)} spent, and the next call could take ${amount(needs)}.`;
}

const roomOf = ({ provider, as_of, ms }: Parked): WaitQueue => ({ name: provider, as_of, ms });

/** A job waits for whichever of its providers comes back first. */
export function waitingForAny(parked: Parked[]): Waiting {
  return { on: parked[0]?.on ?? 'provider', detail: parked[0]?.detail, waitQueues: parked.map(roomOf) };
}

/** A job that has to wait for a fallback goes on sooner if a parked provider returns first. */
export function orUntilResumed(waiting: Waiting, parked: Parked[]): Waiting {
  return { ...waiting, waitQueues: [...(waiting.waitQueues ?? []), ...parked.map(roomOf)] };
}

function waitingForTomorrow(
  { budget, needs, as_of, day }: Extract<SendResult, { kind: 'over_budget' }>,
  caller: Caller,
  calendar: Calendar,
): Waiting {
  const detail = shortfall(budget, needs);
  // The day is the worker's and the time is Redis's. Around midnight they can differ, which must not cost a whole day.
  const ms = calendar.dayAt(as_of) === day ? calendar.nextDayAt(as_of) - as_of : CLOCKS_DISAGREE_MS;
  if (needs <= budget.limit) return { on: 'budget', detail, waitQueues: [{ name: ':day', as_of, ms }] };
  // It waits alone, or it would come back each morning and shut the room on those that do fit.
  return { on: 'budget', detail: `${detail} ${REMEDIES.day}`, waitQueues: [{ name: `:${caller.id}`, as_of, ms }] };
}

/** How an attempt ends when its call is not let through. */
export function outcomeForDenial(
  passage: Exclude<SendResult, { kind: 'sent' | 'held' | 'parked' | 'overloaded' | 'step_aside' }>,
  caller: Caller,
  route: Route,
  calendar: Calendar,
): Outcome {
  switch (passage.kind) {
    case 'revoked':
      return passage;
    case 'paused':
      return REQUEUE;
    case 'unpriced':
      return failed('budget_exceeded', unpricedMessage(route.provider, route.model));
    case 'over_budget': {
      const { budget, needs } = passage;
      if (budget.account === 'day') return { kind: 'wait', wait: waitingForTomorrow(passage, caller, calendar) };
      return failed('budget_exceeded', `${shortfall(budget, needs)} ${REMEDIES[budget.account]}`);
    }
  }
}
