import type { Envelope } from './envelope.ts';
import { type ResponseHeaders, readRetryAfterMs, readUnifiedReset, readWindowReset } from './limit-headers.ts';
import { durationMs, instantMs, nextMidnight } from './times.ts';
import type { Failure, FailureClass } from './types.ts';

/** Holds when all of its fields do. A list holds when any of its members does. */
interface Signal {
  status?: number[];
  code?: (string | RegExp)[];
  says?: RegExp;
  header?: [name: string, value: RegExp];
}

interface Rule {
  name: string;
  class: FailureClass;
  /** Any one is enough. */
  signals: Signal[];
  crowded?: true;
  /** When the quota returns, where the response does not say. */
  reset?: (now: number) => number;
  /** What the user can do about it. */
  mend?: string;
}

/**
 * The first rule that matches decides, so specific rules come before generic ones. The words "quota" and "billing"
 * are no signal: Gemini uses both for its ordinary per-minute limit.
 */
export const RULES: readonly Rule[] = [
  {
    name: 'request above a whole limit',
    class: 'never_fits',
    signals: [
      { code: ['weight_exceeds_budget'] },
      { status: [402], says: /weight_exceeds_budget/ },
      { says: /Request too large for .*Limit:? \d+, Requested:? \d+/is },
    ],
    mend: 'Lower max_output_tokens or shorten the prompt.',
  },
  {
    name: 'in-flight budget',
    class: 'rate',
    crowded: true,
    signals: [{ code: ['openrouter_in_flight_budget'], header: ['retry-after', /./] }],
  },
  {
    name: 'no allowance for the model',
    class: 'model',
    signals: [{ code: ['RESOURCE_EXHAUSTED'], says: /\blimit: 0(?!\.?\d)/ }],
    mend: "This key's plan has no access to the model: choose another, or upgrade the plan.",
  },
  {
    name: 'daily quota, Pacific time',
    class: 'quota',
    signals: [{ status: [429], code: [/PerDay/] }],
    reset: (now) => nextMidnight('America/Los_Angeles', now),
  },
  {
    name: 'daily quota, UTC',
    class: 'quota',
    signals: [{ says: /free-models-per-day/ }],
    reset: (now) => nextMidnight('UTC', now),
  },
  {
    name: 'subscription window',
    class: 'quota',
    signals: [{ status: [429], header: ['anthropic-ratelimit-unified-status', /^rejected$/] }],
  },
  {
    name: 'money spent',
    class: 'quota',
    signals: [
      { code: ['insufficient_quota', 'billing_error', 'credit_balance_exhausted'] },
      { code: [/(spend|usage)_limit_(reached|exceeded)$/] },
      { says: /reached your specified (workspace )?API usage limits|credit balance is too low/i },
      { says: /prepayment credits are depleted/i },
      { status: [403], says: /(Budget|Key) limit exceeded/i },
      { status: [402] },
    ],
    mend: 'Add credit or raise the spending limit with the provider.',
  },
  { name: 'ramp', class: 'ramp', signals: [{ code: ['ramp_limit_exceeded', 'slow_down'] }] },
  {
    name: 'server full',
    class: 'overloaded',
    crowded: true,
    signals: [{ says: /Context size has been exceeded|server busy/i }],
  },
  {
    name: 'overloaded',
    class: 'overloaded',
    signals: [
      { code: [/overloaded/, 'capacity_exhausted', 'insufficient_system_resource'] },
      { says: /^Loading model/i },
      { status: [503, 529] },
    ],
  },
  { name: 'concurrency limit', class: 'rate', crowded: true, signals: [{ status: [429], says: /concurren/i }] },
  { name: 'rate limit', class: 'rate', signals: [{ status: [429] }, { code: [/^rate_limit_(error|exceeded)$/] }] },
  {
    name: 'context window',
    class: 'context',
    signals: [
      { code: ['context_length_exceeded', 'exceed_context_size_error'] },
      { says: /prompt is too long|maximum context length is|exceeds? (the )?context (window|limit)/i },
      { says: /input token count.*exceeds the maximum/is },
      { says: /tokens to keep from the initial prompt|Trying to keep the first/i },
    ],
  },
  {
    name: 'body too large',
    class: 'too_large',
    signals: [{ status: [413] }, { code: ['request_too_large', 'payload_too_large'] }],
  },
  {
    name: 'moderation',
    class: 'refused',
    signals: [
      { code: ['content_policy_violation', 'content_filter', /moderation|guardrail/] },
      { status: [403], says: /flagged|moderation|guardrail/i },
      { code: ['invalid_prompt'], says: /flagged/i },
    ],
  },
  {
    name: 'key rejected',
    class: 'auth',
    signals: [
      { status: [401, 403] },
      { code: ['authentication_error', 'permission_error', 'invalid_api_key', 'organization_on_hold'] },
      { says: /API key not valid/i },
    ],
    mend: "Check the provider's key, and that it belongs to this base_url.",
  },
  {
    name: 'proxy credentials rejected',
    class: 'auth',
    signals: [{ status: [407] }],
    mend: 'Check the user and password in HTTPS_PROXY or HTTP_PROXY.',
  },
  {
    name: 'unknown model or route',
    class: 'model',
    signals: [
      { status: [404] },
      { code: ['not_found_error', 'model_not_found', 'no_endpoints'] },
      { says: /Model Not Exist|is not a valid model ID/i },
    ],
    mend: "Check the model's name, and the provider's base_url and api.",
  },
  {
    name: 'history rejected',
    class: 'bad_history',
    signals: [
      { says: /bound to a different conversation|cannot be modified|Invalid `?signature`? in `?thinking/i },
      { says: /tool_use`? ids were found without|must be followed by tool messages|No tool output found/i },
      { says: /Failed to parse tool call arguments|provided without its required/i },
      { status: [400], says: /reasoning_content|thought_signature/ },
      { code: ['invalid_encrypted_content'] },
    ],
  },
  {
    name: 'tools need the Responses API',
    class: 'invalid',
    signals: [{ says: /Function tools with reasoning_effort are not supported/i }],
    mend: 'Set api = "openai-responses" for this provider.',
  },
  {
    name: 'redirect',
    class: 'invalid',
    signals: [{ status: [301, 302, 303, 307, 308] }],
    mend: 'Redirects are not followed, since the key would go along: set base_url to the final address.',
  },
  { name: 'told to retry', class: 'transient', signals: [{ header: ['x-should-retry', /^true$/] }] },
  { name: 'told not to retry', class: 'invalid', signals: [{ header: ['x-should-retry', /^false$/] }] },
  { name: 'timeout or conflict', class: 'transient', signals: [{ status: [408, 409] }] },
  {
    name: 'request rejected',
    class: 'invalid',
    signals: [
      { status: Array.from({ length: 100 }, (_, offset) => 400 + offset) },
      { status: [200], code: ['invalid_request_error', 'invalid_prompt'] },
    ],
  },
];

const OTHERWISE: Rule = { name: 'anything else', class: 'transient', signals: [] };

/** Some patterns take time with the square of the length, and an error inside a stream can be megabytes long. */
const SEARCHED_LENGTH = 16_384;

export interface ErrorResponse {
  /** 200 for an error that came inside a stream. */
  status: number;
  headers: ResponseHeaders;
  envelope: Envelope;
}

export function ruleFor({ status, headers, envelope }: ErrorResponse): Rule {
  const meant = status < 300 ? (envelope.status ?? 200) : status;
  const said = envelope.message.slice(0, SEARCHED_LENGTH);
  const isGiven = (wanted: string | RegExp): boolean =>
    envelope.codes.some((code) => (typeof wanted === 'string' ? code === wanted : wanted.test(code)));
  const holds = (signal: Signal): boolean =>
    (signal.status?.includes(meant) ?? true) &&
    (signal.code?.some(isGiven) ?? true) &&
    (signal.says?.test(said) ?? true) &&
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
  };
}

function waitAskedFor(envelope: Envelope, headers: ResponseHeaders, now: number): number | undefined {
  const inMessage = /(?:retry|try again) in ((?:[\d.]+(?:ms|[hms]))+)/i.exec(envelope.message)?.[1];
  const windowReset = readWindowReset(headers);
  return (
    readRetryAfterMs(headers, now) ??
    durationMs(envelope.retryDelay) ??
    durationMs(inMessage) ??
    (windowReset === undefined ? undefined : Math.max(0, windowReset - now))
  );
}

function quotaReset(rule: Rule, envelope: Envelope, headers: ResponseHeaders, now: number): number | undefined {
  const [, day, time] = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/.exec(envelope.message) ?? [];
  const retryAfterMs = readRetryAfterMs(headers, now);
  const candidates = [
    instantMs(envelope.resetsAt),
    day ? instantMs(`${day}T${time}Z`) : undefined,
    // Every subscription reply carries these, so they count only when they are the reason.
    headers['anthropic-ratelimit-unified-status'] === 'rejected' ? readUnifiedReset(headers) : undefined,
    readWindowReset(headers),
    rule.reset?.(now),
    retryAfterMs === undefined ? undefined : now + retryAfterMs,
  ];
  return candidates.find((at) => at !== undefined && at > now);
}
