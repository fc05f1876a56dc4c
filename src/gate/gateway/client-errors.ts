import type { ServerResponse } from 'node:http';
import type { Api } from '../../jobs/conversation/conversation.ts';
import type { Outcome, Waiting } from '../../jobs/outcome.ts';
import type { Route } from '../../jobs/routes.ts';
import { unpricedMessage } from '../prices.ts';
import { sendError } from './forwarder.ts';

export const INVALID_KEY = 'This client key is wrong, has expired or was deleted. Create another one.';

/** A key's budget never renews. A long `retry-after` keeps a client that retries every 429 from polling. */
const SPENT_KEY_RETRY_SECONDS = 24 * 3600;

function secondsOf({ forMs, waitQueues = [] }: Waiting): number {
  const ms = Math.min(forMs ?? Infinity, ...waitQueues.map((queue) => queue.ms));
  return Number.isFinite(ms) ? Math.max(1, Math.ceil(ms / 1000)) : 1;
}

/** Answers a client whose call ended in what would be the outcome of a job's attempt. A client cannot be snoozed. */
export function sendOutcome(response: ServerResponse, api: Api, route: Route, outcome: Outcome): void {
  if (outcome.kind === 'wait') {
    const { on, detail = 'The call has to wait' } = outcome.wait;
    const seconds = secondsOf(outcome.wait);
    const at = new Date(Date.now() + seconds * 1000).toISOString().replace(/\.\d+/, '');
    const message = `${detail.replace(/\.$/, '')}. Try again in ${seconds} s, at ${at}.`;
    return sendError(response, api, on === 'provider' ? 503 : 429, message, { retryAfterSeconds: seconds });
  }
  if (outcome.kind !== 'failed') return sendError(response, api, 401, INVALID_KEY);
  const { reason, message } = outcome;
  if (reason === 'provider_error') return sendError(response, api, 502, message);
  if (reason !== 'budget_exceeded' || message === unpricedMessage(route.provider, route.model))
    return sendError(response, api, 400, message);
  sendError(response, api, 429, message, { retryAfterSeconds: SPENT_KEY_RETRY_SECONDS });
}
