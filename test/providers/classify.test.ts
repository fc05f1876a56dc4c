import { describe, expect, test } from 'vitest';
import { classify, RULES, ruleFor } from '../../src/providers/classify.ts';
import { readEnvelope } from '../../src/providers/envelope.ts';
import type { Failure } from '../../src/providers/types.ts';

const NOW = Date.parse('2026-12-01T12:10:00Z');
const TOMORROW = Date.parse('2026-12-02T00:00:00Z');

const response = (status: number, body: unknown = '', headers: Record<string, string> = {}) => ({
  status,
  headers,
  envelope: readEnvelope(body),
});
const anthropic = (status: number, type: string, message = '', error_code?: string) =>
  response(status, { type: 'error', error: { type, message, details: { error_code } } });
const openai = (status: number, code: string, message = '', type = 'invalid_request_error') =>
  response(status, { error: { message, type, param: null, code } });
const openRouter = (code: number, message: string, metadata = {}, headers = {}) =>
  response(code, { error: { code, message, metadata } }, headers);
const gemini = (code: number, message: string, ...details: object[]) =>
  response(code, [
    { error: { code, message, status: code === 429 ? 'RESOURCE_EXHAUSTED' : 'INVALID_ARGUMENT', details } },
  ]);
const llama = (code: number, message: string, type = 'server_error') =>
  response(code, { error: { code, message, type } });
const bare = (status: number, error: string) => response(status, { error });
const invalid = (message: string) => anthropic(400, 'invalid_request_error', message);
const unified = (fields: Record<string, string | number>) =>
  response(
    429,
    '',
    Object.fromEntries(
      Object.entries(fields).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, `${value}`]),
    ),
  );

const GEMINI_QUOTA = 'You exceeded your current quota, please check your plan and billing details.';

type Row = [name: string, expected: Partial<Failure>, ...responses: ReturnType<typeof response>[]];
const ROWS: Row[] = [
  [
    "Anthropic's spending limits",
    { class: 'quota' },
    anthropic(429, 'rate_limit_error', '', 'enforced_spend_limit_reached'),
    anthropic(429, 'rate_limit_error', '', 'contract_spend_limit_reached'),
    anthropic(403, 'permission_error', '', 'linked_organization_spend_limit_reached'),
    invalid('You have reached your specified workspace API usage limits.'),
    invalid('Your credit balance is too low to access the API.'),
    anthropic(402, 'billing_error'),
    anthropic(429, 'billing_error'),
  ],
  [
    'insufficient_quota, in any envelope',
    { class: 'quota' },
    anthropic(429, 'insufficient_quota'),
    openai(429, 'insufficient_quota'),
    openai(429, '', '', 'insufficient_quota'),
    response(429, { object: 'error', type: 'insufficient_quota', code: 429 }),
  ],
  [
    "OpenAI's spending limits",
    { class: 'quota' },
    openai(429, 'credit_balance_exhausted'),
    openai(429, 'organization_spend_limit_exceeded'),
    openai(429, 'project_spend_limit_exceeded'),
    openai(429, 'organization_usage_limit_exceeded'),
  ],
  [
    'other spent credit',
    { class: 'quota' },
    openai(402, 'invalid_request_error', 'Insufficient Balance'),
    openRouter(402, 'Insufficient credits', { limit_source: 'openrouter_in_flight_budget' }),
    gemini(429, 'Your prepayment credits are depleted.'),
  ],
  [
    'a quota that says when it returns',
    { class: 'quota', resetAt: TOMORROW },
    invalid('You have reached your specified API usage limits. You will regain access on 2026-12-02 at 00:00 UTC.'),
    openRouter(403, 'Budget limit exceeded', { resets_at: '2026-12-02T00:00:00Z' }),
    openRouter(429, 'Rate limit exceeded: free-models-per-day'),
    unified({ status: 'rejected', '5h-reset': TOMORROW / 1000, '7d-reset': 2e9, 'representative-claim': 'five_hour' }),
    unified({
      status: 'rejected',
      '5h-status': 'rejected',
      '5h-reset': NOW / 1000 + 9,
      '7d-utilization': 1,
      '7d-reset': TOMORROW / 1000,
    }),
  ],
  [
    "Gemini's daily quota",
    { class: 'quota', resetAt: Date.parse('2026-12-02T08:00:00Z') },
    gemini(429, GEMINI_QUOTA, { violations: [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel' }] }),
  ],
  [
    'a quota with only a wait',
    { class: 'quota', retryAfterMs: 9000, resetAt: NOW + 9000 },
    { ...anthropic(429, 'billing_error'), headers: { 'retry-after': '9' } },
  ],
  [
    'no allowance at all',
    { class: 'model' },
    gemini(429, `${GEMINI_QUOTA} limit: 0, model: x`, { violations: [{ quotaId: 'PerDay' }] }),
  ],
  [
    'too many calls at once',
    { class: 'rate', crowded: true, retryAfterMs: 3000 },
    openRouter(402, 'Wait', { limit_source: 'openrouter_in_flight_budget' }, { 'retry-after': '3' }),
    response(429, { error: 'Concurrency limit reached' }, { 'retry-after': '3' }),
  ],
  [
    'a request that never fits',
    { class: 'never_fits' },
    openai(
      429,
      'rate_limit_exceeded',
      'Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 31000.',
    ),
    openRouter(402, 'Too costly', { limit_source: 'openrouter_in_flight_budget', reason: 'weight_exceeds_budget' }),
  ],
  [
    'a ramp',
    { class: 'ramp' },
    anthropic(429, 'rate_limit_error', '', 'ramp_limit_exceeded'),
    openai(429, 'slow_down'),
  ],
  [
    'any other 429',
    { class: 'rate' },
    response(429),
    gemini(429, GEMINI_QUOTA),
    unified({ status: 'allowed', 'overage-status': 'rejected' }),
    anthropic(200, 'rate_limit_error'),
  ],
  [
    'a 429 with its wait in the body',
    { class: 'rate', retryAfterMs: 45_500 },
    gemini(429, `${GEMINI_QUOTA} Please retry in 45.5s.`),
    gemini(429, GEMINI_QUOTA, { retryDelay: '45.5s' }),
    openRouter(429, 'Rate limit exceeded', { headers: { 'X-RateLimit-Reset': `${NOW + 45_500}` } }),
  ],
  [
    'overload',
    { class: 'overloaded' },
    anthropic(529, 'overloaded_error'),
    response(503, '<html>'),
    openai(200, 'server_is_overloaded'),
    response(429, { error: { code: 429, availability: { code: 'capacity_exhausted', retryable: true } } }),
    llama(503, 'Loading model'),
  ],
  [
    'a full local server',
    { class: 'overloaded', crowded: true },
    llama(500, 'Context size has been exceeded.'),
    bare(503, 'server busy, please try again'),
  ],
  [
    'the context window',
    { class: 'context' },
    invalid('prompt is too long: 210000 tokens > 200000 maximum'),
    openai(400, 'context_length_exceeded'),
    openRouter(400, '', { error_type: 'context_length_exceeded' }),
    openRouter(400, 'Provider returned error', { raw: '{"error":{"message":"prompt is too long"}}' }),
    response(400, { object: 'error', message: "This model's maximum context length is 4096 tokens.", code: 400 }),
    gemini(400, 'The input token count (9) exceeds the maximum number of tokens allowed (8).'),
    bare(400, 'The number of tokens to keep from the initial prompt is greater than the context length'),
    llama(400, '', 'exceed_context_size_error'),
  ],
  [
    'a body too large',
    { class: 'too_large' },
    response(413, '<html>'),
    openRouter(400, '', { error_type: 'payload_too_large' }),
  ],
  [
    'a rejected key',
    { class: 'auth' },
    anthropic(401, 'authentication_error'),
    response(403),
    response(407),
    anthropic(400, 'invalid_request_error', '', 'organization_on_hold'),
    gemini(400, 'API key not valid. Please pass a valid API key.'),
  ],
  [
    'moderation',
    { class: 'refused' },
    openRouter(403, 'Your input was flagged'),
    openRouter(403, 'Blocked by a guardrail'),
  ],
  [
    'an unknown model',
    { class: 'model' },
    anthropic(404, 'not_found_error'),
    bare(404, 'model "x" not found'),
    openRouter(400, '', { error_type: 'model_not_found' }),
    openai(400, 'invalid_request_error', 'Model Not Exist'),
  ],
  [
    'a bad history',
    { class: 'bad_history' },
    invalid('The block is bound to a different conversation'),
    invalid('`thinking` blocks in the latest assistant message cannot be modified'),
    invalid('`tool_use` ids were found without `tool_result` blocks immediately after'),
    openai(400, '', 'Missing `reasoning_content` field in the assistant message'),
    gemini(400, 'Function call is missing a thought_signature'),
    llama(500, 'Failed to parse tool call arguments as JSON'),
  ],
  [
    'an invalid request',
    { class: 'invalid' },
    invalid('max_tokens: too big'),
    response(422, { detail: [{ msg: 'Field required' }] }),
    response(308),
    response(500, '', { 'x-should-retry': 'false' }),
    openai(400, '', 'Function tools with reasoning_effort are not supported'),
  ],
  [
    'a passing fault',
    { class: 'transient' },
    response(408),
    response(409),
    anthropic(500, 'api_error'),
    openai(500, ''),
    response(502, '<html>'),
    response(400, '', { 'x-should-retry': 'true' }),
  ],
];

const failureOf = (given: ReturnType<typeof response>) => classify(given, NOW, (words) => words.trim());

test.each(ROWS)('%s', (_, expected, ...responses) => {
  const failures = responses.map(failureOf);
  expect(failures).toEqual(responses.map(({ status }) => ({ ...expected, status, message: expect.any(String) })));
});

test('every rule decides at least one row', () => {
  const used = new Set(ROWS.flatMap(([, , ...responses]) => responses.map(ruleFor)));
  expect(RULES.filter((rule) => !used.has(rule)).map((rule) => rule.name)).toEqual([]);
});

describe('the message', () => {
  test("gives the status, the provider's words and the mend", () => {
    expect(failureOf(anthropic(404, 'not_found_error', 'model: x')).message).toBe(
      "HTTP 404: model: x (not_found_error). Check the model's name, and the provider's base_url and api.",
    );
  });

  test('shows a body of unknown shape as it is', () => {
    expect(failureOf(response(500, { oops: 1 })).message).toBe('HTTP 500: {"oops":1}');
    expect(failureOf(response(500)).message).toBe('HTTP 500');
  });
});
