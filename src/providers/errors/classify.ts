import { type ResponseHeaders, readRetryAfterMs, readUnifiedReset, readWindowReset } from '../rate-limit-headers.ts';
import { durationMs, instantMs, timeStatedIn, waitStatedIn } from '../times.ts';
import type { Failure } from '../types.ts';
import type { Envelope } from './envelope.ts';
import { type Matcher, RULES, type Rule } from './rules.ts';

const DEFAULT_RULE: Rule = { name: 'anything else', class: 'transient', matchers: [] };

/** Only this much is searched: some patterns take quadratic time, and an error in a stream can be megabytes long. */
const SEARCHED_LENGTH = 16_384;

/** Parsers quote the request after these markers. The quote is ignored, so that an agent's text cannot match a rule. */
const QUOTED_REQUEST = /last read:|['"]input['"]:|input_value=/;

export interface ErrorResponse {
  /** 200 for an error that came inside a stream. */
  status: number;
  headers: ResponseHeaders;
  envelope: Envelope;
  hostname?: string;
}

export function ruleFor({ status, headers, envelope, hostname = '' }: ErrorResponse): Rule {
  const effectiveStatus = status < 300 ? (envelope.status ?? 200) : status;
  const [text = ''] = envelope.message.slice(0, SEARCHED_LENGTH).split(QUOTED_REQUEST);
  const hasCode = (wanted: string | RegExp): boolean =>
    envelope.codes.some((code) => (typeof wanted === 'string' ? code === wanted : wanted.test(code)));
  const matches = (matcher: Matcher): boolean =>
    (matcher.status?.includes(effectiveStatus) ?? true) &&
    (matcher.code?.some(hasCode) ?? true) &&
    (matcher.message?.test(text) ?? true) &&
    (matcher.host?.test(hostname) ?? true) &&
    (matcher.header?.[1].test(headers[matcher.header[0]] ?? '') ?? true);
  return RULES.find((rule) => rule.matchers.some(matches)) ?? DEFAULT_RULE;
}

/** Turns an error response into a `Failure`. `sanitize` makes the provider's text safe to show. */
export function classify(response: ErrorResponse, now: number, sanitize: (text: string) => string): Failure {
  const { status, envelope } = response;
  const headers = { ...envelope.headers, ...response.headers };
  const rule = ruleFor(response);
  const retryAfterMs = requestedWaitMs(envelope, headers, now);
  const resetAt = rule.class === 'quota' ? quotaReset(rule, envelope, headers, now) : undefined;

  const heading = status < 300 ? `Error after HTTP ${status}` : `HTTP ${status}`;
  const codes = envelope.codes.length > 0 ? `(${[...new Set(envelope.codes)].join(', ')})` : '';
  const text = sanitize(`${headers.location ?? envelope.message} ${codes}`);
  const report = text ? `${heading}: ${text}` : heading;
  return {
    class: rule.class,
    message: rule.hint ? `${report.replace(/\.$/, '')}. ${rule.hint}` : report,
    status,
    ...(retryAfterMs !== undefined && { retryAfterMs }),
    ...(resetAt !== undefined && { resetAt }),
    ...(rule.isConcurrencyLimit && { isConcurrencyLimit: true }),
    ...(rule.mayBeOutage && { mayBeOutage: true }),
    ...(rule.mayFitLowerCap && { mayFitLowerCap: true }),
  };
}

function requestedWaitMs(envelope: Envelope, headers: ResponseHeaders, now: number): number | undefined {
  const windowReset = readWindowReset(headers);
  return (
    readRetryAfterMs(headers, now) ??
    durationMs(envelope.retryDelay) ??
    waitStatedIn(envelope.message.slice(0, SEARCHED_LENGTH)) ??
    (windowReset === undefined ? undefined : Math.max(0, windowReset - now))
  );
}

function quotaReset(rule: Rule, envelope: Envelope, headers: ResponseHeaders, now: number): number | undefined {
  const retryAfterMs = requestedWaitMs(envelope, headers, now);
  const candidates = [
    instantMs(envelope.resetsAt),
    timeStatedIn(envelope.message.slice(0, SEARCHED_LENGTH), rule.utcOffset),
    // Every subscription reply has these headers, so they count only when they report a rejection.
    headers['anthropic-ratelimit-unified-status'] === 'rejected' ? readUnifiedReset(headers) : undefined,
    readWindowReset(headers),
    rule.reset?.(now),
    retryAfterMs === undefined ? undefined : now + retryAfterMs,
  ];
  return candidates.find((at) => at !== undefined && at > now);
}
