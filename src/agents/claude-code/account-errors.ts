import { asObject, asObjects, asString, type Json } from '../../providers/json.ts';

/** Claude Code's own first retry delay is shorter than this, so a longer one is the provider's `retry-after`. */
const MIN_RETRY_AFTER_MS = 1000;

/** A usage limit or a rejected login. It affects every job on the login. */
export type AccountError = { kind: 'limited'; resetAt?: number; detail: string } | { kind: 'rejected'; detail: string };

/**
 * Returns the account error that an event reports, if any. Claude Code is allowed one retry, in which it can refresh
 * its token. Left alone, it would retry for minutes.
 */
export function parseAccountError(event: Json, now: number): AccountError | undefined {
  if (event.subtype === 'api_retry') return parseRetryEvent(event, now);
  if (event.type !== 'assistant' || event.is_api_error_message !== true) return undefined;

  const text = asObjects(asObject(event.message).content).map((block) => asString(block.text));
  const detail = `Claude Code said: ${text.join(' ')}`;
  if (event.error === 'authentication_failed') return { kind: 'rejected', detail };
  if (event.error !== 'rate_limit' && event.error !== 'billing_error') return undefined;
  const { resetsAt } = asObject(asObject(event.api_error_params).rate_limit_info);
  const seconds = Number(resetsAt ?? /limit reached\|(\d{10})\b/.exec(detail)?.[1]);
  return { kind: 'limited', resetAt: seconds > 0 ? seconds * 1000 : undefined, detail };
}

function parseRetryEvent(
  { error, error_status: status, attempt, retry_delay_ms }: Json,
  now: number,
): AccountError | undefined {
  const detail = `The provider answered Claude Code with HTTP ${Number(status)}.`;
  const delayMs = Number(retry_delay_ms);
  const isFirst = attempt === 1;
  if (error === 'authentication_failed') return isFirst ? undefined : { kind: 'rejected', detail };
  if (status !== 429) return undefined;
  if (!isFirst) return { kind: 'limited', detail };
  return delayMs >= MIN_RETRY_AFTER_MS ? { kind: 'limited', resetAt: now + delayMs, detail } : undefined;
}
