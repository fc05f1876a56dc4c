import { failed, HAND_BACK, type Outcome, type Waiting } from '../jobs/outcome.ts';
import type { Route } from '../jobs/routes.ts';
import { fromNanoUsd } from '../jobs/usage.ts';
import type { Budget, Closed } from '../store/calls.ts';
import type { Calendar } from './day.ts';
import type { Passage } from './lane.ts';
import { unpricedMessage } from './prices.ts';

export type Parked = Extract<Closed, { kind: 'parked' }> & { provider: string };

const MENDS = {
  job: 'Retry it with a higher budget in `overrides`.',
  batch: 'Raise it with PATCH /v1/batches/{id}, then POST /v1/dead-letters/retry.',
  day: 'Raise the daily budget, then POST /v1/dead-letters/retry.',
};

function shortfall({ account, unit, limit, spent }: Budget, needs: number): string {
  const amount = (value: number): string =>
    unit === 'tokens' ? `${value} tokens` : `$${Number(fromNanoUsd(value).toFixed(6))}`;
  return `The ${account}'s budget is ${amount(limit)}, with ${amount(spent)} spent, and the next call could take ${amount(needs)}.`;
}

/** A job waits for whichever of its providers comes back first. */
export function waitingForAny(parked: Parked[]): Waiting {
  const rooms = parked.map(({ provider, as_of, ms }) => ({ name: provider, as_of, ms }));
  return { on: parked[0]?.on ?? 'provider', detail: parked[0]?.detail, rooms };
}

/** How an attempt ends when its call is not let through. */
export function turnAway(
  passage: Exclude<Passage, { kind: 'sent' | 'held' | 'parked' | 'overloaded' }>,
  route: Route,
  calendar: Calendar,
): Outcome {
  switch (passage.kind) {
    case 'revoked':
      return passage;
    case 'paused':
      return HAND_BACK;
    case 'step_aside':
      return { kind: 'wait', wait: passage.waiting };
    case 'unpriced':
      return failed('budget_exceeded', unpricedMessage(route.provider, route.model));
    case 'over_budget': {
      const { budget, needs, as_of } = passage;
      const detail = shortfall(budget, needs);
      if (budget.account !== 'day' || needs > budget.limit)
        return failed('budget_exceeded', `${detail} ${MENDS[budget.account]}`);
      return {
        kind: 'wait',
        wait: { on: 'budget', detail, rooms: [{ name: ':day', as_of, ms: calendar.nextDayAt(as_of) - as_of }] },
      };
    }
  }
}
