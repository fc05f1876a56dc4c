import { type ResponseHeaders, readRetryAfterMs, readUnifiedReset, readWindowReset } from '../rate-limit-headers.ts';
import { durationMs, instantMs, timeStatedIn, waitStatedIn } from '../times.ts';
import type { Failure } from '../types.ts';
import type { Envelope } from './envelope.ts';
import { RULES, type Rule, type Signal } from './rules.ts';

const OTHERWISE: Rule = { name: 'anything else', class: 'transient', signals: [] };

/** Some patterns take time with the square of the length, and an error inside a stream can be megabytes long. */
const SEARCHED_LENGTH = 16_384;

/** Parsers quote the request after these words, and an agent's own text must not pass for the provider's. */
const QUOTED_REQUEST = /last read:|['"]input['"]:|input_value=/;

export interface ErrorResponse {
  /** 200 for an error that came inside a stream. */
  status: number;
  headers: ResponseHeaders;
  envelope: Envelope;
  hostname?: string;
}

export function ruleFor({ status, headers, envelope, hostname = '' }: ErrorResponse): Rule {
  const meant = status < 300 ? (envelope.status ?? 200) : status;
  const [said = ''] = envelope.message.slice(0, SEARCHED_LENGTH).split(QUOTED_REQUEST);
  const isGiven = (wanted: string | RegExp): boolean =>
    envelope.codes.some((code) => (typeof wanted === 'string' ? code === wanted : wanted.test(code)));
  const holds = (signal: Signal): boolean =>
    (signal.status?.includes(meant) ?? true) &&
    (signal.code?.some(isGiven) ?? true) &&
    (signal.says?.test(said) ?? true) &&
    (signal.host?.test(hostname) ?? true) &&
    (signal.header?.[1].test(headers[signal.header[0]] ?? '') ?? true);
  return RULES.find((rule) => rule.signals.some(holds)) ?? OTHERWISE;
}

/** `quote` makes the provider's words fit to show. */
export function classify(response: ErrorResponse, now: number, quote: (words: string) => string): Failure {
  const { status, envelope } = response;
  const headers = { ...envelope.headers, ...response.headers };
  const rule = ruleFor(response);
  const retryAfterMs = waitAskedFor(envelope, headers, now);
  const resetAt = rule.class === 'quota' ? quotaReset(rule, envelope, headers, now) : undefined;

  const heading = status < 300 ? `Error after HTTP ${status}` : `HTTP ${status}`;
  const codes = envelope.codes.length > 0 ? `(${[...new Set(envelope.codes)].join(', ')})` : '';
  const words = quote(`${headers.location ?? envelope.message} ${codes}`);
  const report = words ? `${heading}: ${words}` : heading;
  return {
    class: rule.class,
    message: rule.mend ? `${report.replace(/\.$/, '')}. ${rule.mend}` : report,
    status,
    ...(retryAfterMs !== undefined && { retryAfterMs }),
    ...(resetAt !== undefined && { resetAt }),
    ...(rule.crowded && { crowded: true }),
    ...(rule.mayFitLowerCap && { mayFitLowerCap: true }),
  };
}

function waitAskedFor(envelope: Envelope, headers: ResponseHeaders, now: number): number | undefined {
  const windowReset = readWindowReset(headers);
  return (
    readRetryAfterMs(headers, now) ??
    durationMs(envelope.retryDelay) ??
    waitStatedIn(envelope.message.slice(0, SEARCHED_LENGTH)) ??
    (windowReset === undefined ? undefined : Math.max(0, windowReset - now))
  );
}

function quotaReset(rule: Rule, envelope: Envelope, headers: ResponseHeaders, now: number): number | undefined {
  const retryAfterMs = waitAskedFor(envelope, headers, now);
  const candidates = [
    instantMs(envelope.resetsAt),
    timeStatedIn(envelope.message.slice(0, SEARCHED_LENGTH), rule.utcOffset),
    // Every subscription reply carries these, so they count only when they are the reason.
    headers['anthropic-ratelimit-unified-status'] === 'rejected' ? readUnifiedReset(headers) : undefined,
    readWindowReset(headers),
    rule.reset?.(now),
    retryAfterMs === undefined ? undefined : now + retryAfterMs,
  ];
  return candidates.find((at) => at !== undefined && at > now);
}
