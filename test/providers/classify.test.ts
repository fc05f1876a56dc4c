import { describe, expect, test } from 'vitest';
import { classify, ruleFor } from '../../src/providers/errors/classify.ts';
import { readEnvelope } from '../../src/providers/errors/envelope.ts';
import { RULES } from '../../src/providers/errors/rules.ts';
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

const zai = (code: string | number, message = '', status = 429) => response(status, { error: { code, message } });
const minimax = (status_code: number, status_msg = '') => response(200, { base_resp: { status_code, status_msg } });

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
    { class: 'rate', isConcurrencyLimit: true, retryAfterMs: 3000 },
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
    { class: 'overloaded', isConcurrencyLimit: true },
    llama(500, 'Context size has been exceeded.'),
    bare(503, 'server busy, please try again'),
  ],
  [
    'the context window',
    { class: 'context', mayFitLowerCap: true },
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
    zai('1313', 'Your usage does not comply with the Fair Usage Policy'),
    minimax(1004, 'login fail'),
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
    invalid('top_k: too big'),
    response(422, { detail: [{ msg: 'Field required' }] }),
    response(308),
    response(500, '', { 'x-should-retry': 'false' }),
    openai(400, '', 'Function tools with reasoning_effort are not supported'),
  ],
  [
    'a spent balance, whatever the status and the language',
    { class: 'quota' },
    openai(400, 'Arrearage'),
    bare(400, 'Access denied, please make sure your account is in good standing.'),
    openai(403, 'AllocationQuota.FreeTierOnly'),
    openai(429, 'Throttling.AllocationQuota', 'Free allocated quota exceeded.'),
    zai('1113'),
    zai(1309),
    anthropic(429, '1113'),
    bare(429, '余额不足或无可用资源包,请充值。'),
    bare(429, '您的账户已欠费，请充值后重试'),
    openai(429, '', '', 'exceeded_current_quota_error'),
    openai(403, '', 'Your account is suspended due to insufficient balance'),
    anthropic(500, 'api_error', 'insufficient balance (1008)'),
    anthropic(429, 'insufficient_balance_error'),
    minimax(1008),
    openai(400, '400', '', 'budget_exceeded'),
    bare(401, 'ExceededBudget: User=u over budget.'),
    bare(400, 'User u has crossed budget'),
  ],
  [
    'a plan window with no stated reset',
    { class: 'quota' },
    openai(429, 'throttling', 'hour allocated quota exceeded.'),
    openai(429, 'throttling', 'month allocated quota exceeded.'),
    openai(429, 'throttling', 'week allocated quota exceeded.'),
    zai('1304'),
    bare(429, 'Daily call limit for this API reached.'),
    zai('1319'),
    anthropic(403, 'permission_error', "You've reached your usage limit for this billing cycle."),
    anthropic(429, 'rate_limit_error', "You've reached your usage limit for this period."),
    anthropic(429, 'rate_limit_error', 'usage limit exceeded (2056)'),
    openai(429, '', 'request reached organization TPD rate limit', 'rate_limit_reached_error'),
    bare(429, 'Usage limit reached. It resets at 2026-12-02 08:00:00'),
  ],
  [
    'a plan window whose reset is stated in some zone',
    { class: 'quota', resetAt: TOMORROW },
    zai('1308', 'Usage limit reached for 5 hour. Your limit will reset at 2026-12-02 08:00:00'),
    zai('1316', 'Resets at 2026-12-02 08:00:00'),
    bare(429, '已达到 5 小时的使用上限。您的限额将在 2026-12-02 08:00:00 重置。'),
    anthropic(429, 'rate_limit_error', '[1310][Your limit will reset at 2026-12-02 08:00:00][id]'),
    bare(429, 'usage limit exceeded, resets at 2026-12-01T19:00:00-05:00 (2056)'),
    bare(429, 'Usage limit reached. It resets at 2026-12-02 08:00 (UTC+8)'),
  ],
  [
    'a rolling window',
    { class: 'quota', retryAfterMs: 7_500_000, resetAt: NOW + 7_500_000 },
    openai(429, 'rate_limit_exceeded', 'Rate limit reached on tokens per day (TPD). Please try again in 2h5m0s.'),
    bare(429, 'Usage limit reached. Resets in 2 hours and 5 minutes.'),
    response(429, { error: { type: 'usage_limit_reached', resets_in_seconds: 7500 } }),
  ],
  [
    'a reservation that the balance does not cover',
    { class: 'quota', mayFitLowerCap: true },
    bare(429, 'Budget has been exceeded! Estimated request cost: 0.4'),
    bare(402, 'This request requires more credits, or fewer max_tokens. You requested up to 32768 tokens'),
  ],
  [
    'any other complaint about the output cap',
    { class: 'invalid', mayFitLowerCap: true },
    bare(422, '`inputs` tokens + `max_new_tokens` must be <= 16384'),
    bare(400, 'Unable to submit request because it has a maxOutputTokens value of 32768'),
  ],
  [
    'a throttle that looks like something else',
    { class: 'rate' },
    openai(429, 'insufficient_quota', 'Allocated quota exceeded, please increase your quota limit.'),
    openai(429, 'insufficient_quota', `${GEMINI_QUOTA} See https://example.com/error-code#token-limit`),
    { ...openai(429, 'insufficient_quota', GEMINI_QUOTA), hostname: 'dashscope-intl.aliyuncs.com' },
    openai(429, 'Throttling.AllocationQuota', GEMINI_QUOTA),
    openai(429, 'throttling', 'usage allocated quota exceeded. please try again later.'),
    openai(429, '', 'request reached organization max RPM: 3', 'rate_limit_reached_error'),
    zai('1303'),
    minimax(1002),
    minimax(1039),
    response(400, { message: 'Too many tokens, please wait before trying again.' }),
    bare(400, 'Too many tokens'),
    bare(403, '请求过于频繁'),
  ],
  [
    'a concurrency limit that does not say so',
    { class: 'rate', isConcurrencyLimit: true },
    openai(429, 'throttling', 'concurrency allocated quota exceeded.'),
    zai('1302', 'Rate limit reached for requests'),
    bare(429, '您当前使用该API的并发数过高'),
  ],
  ["Z.ai's overload", { class: 'overloaded' }, zai('1305'), zai('1312'), bare(429, '该模型当前访问量过大')],
  [
    'no flex capacity',
    { class: 'no_capacity' },
    bare(429, 'Resource Unavailable'),
    response(200, { type: 'error', code: 'flex_unavailable' }),
    openai(498, 'capacity_exceeded'),
  ],
  [
    'a model that the key may not use',
    { class: 'model' },
    openai(403, 'model_not_found', 'Project `p` does not have access to model `m`'),
    openai(403, 'model_not_found'),
    openai(401, '401', '', 'key_model_access_denied'),
    zai('1311'),
  ],
  [
    'a 403 that does not say why',
    { class: 'forbidden' },
    response(403),
    response(403, '<html><title>Attention Required!</title>Your request was flagged</html>'),
    anthropic(403, 'permission_error'),
  ],
  [
    'a policy',
    { class: 'refused' },
    openai(400, 'cyber_policy'),
    openai(200, 'bio_policy'),
    openai(403, 'misalignment_policy_violation'),
    openai(400, 'data_inspection_failed'),
    zai('1301', '', 400),
    bare(429, '系统检测到输入或生成内容可能包含不安全或敏感内容'),
    minimax(1026),
    anthropic(500, 'api_error', 'output new_sensitive (1027)'),
  ],
  [
    'an overflow, in other words',
    { class: 'context', mayFitLowerCap: true },
    ...[
      'Your request exceeded model token limit: 262144',
      'Input token length too long',
      'Range of input length should be [1, 30720]',
      'Prompt contains 40000 tokens, too large for model with 32768 maximum context length',
      "This model's maximum prompt length is 131072 but the request contains 200000 tokens.",
      'Input is too long for requested model.',
      'invalid params, context window exceeds limit (2013)',
      "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
      'Input length (9000 tokens) exceeds the maximum allowed length (8192 tokens).',
      'Prompt too long',
      'Prompt exceeds max length',
      'Prompt 超长',
      "Requested token count exceeds the model's maximum context length of 8192 tokens",
      'Please reduce the length of the messages or completion.',
      'prompt too long; exceeded max context length by 4 tokens',
    ].flatMap((words) => [400, 429, 500].map((status) => bare(status, words))),
    zai('1261', '', 400),
    minimax(2013, 'invalid params, context window exceeds limit'),
  ],
  [
    "an output cap above the model's",
    { class: 'output_cap' },
    invalid('max_tokens: 32768 > 32000, which is the maximum allowed number of output tokens'),
    bare(400, 'max_tokens is too large: 32768. This model supports at most 16384 completion tokens'),
    bare(400, 'Invalid max_tokens value, the valid range of max_tokens is [1, 8192]'),
    bare(400, '`max_completion_tokens` must be less than or equal to `8192`'),
  ],
  [
    'a bad parameter',
    { class: 'invalid' },
    minimax(2013, 'invalid params'),
    invalid('`temperature` is deprecated for this model.'),
    bare(400, "Field required, 'input': 'throw new Error(\"insufficient balance\")'"),
  ],
  ['a malformed tool call', { class: 'transient' }, openai(400, 'tool_use_failed'), openai(200, 'tool_use_failed')],
  [
    'a passing fault',
    { class: 'transient' },
    response(408),
    response(409),
    anthropic(500, 'api_error'),
    openai(500, ''),
    response(400, '', { 'x-should-retry': 'true' }),
  ],
  [
    'no server behind a gateway',
    { class: 'transient', mayBeOutage: true },
    response(502, '<html>'),
    response(504),
    openai(500, '500', 'litellm.InternalServerError: OpenAIException - Connection error.'),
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
  test("has the status, the provider's text and the hint", () => {
    expect(failureOf(anthropic(404, 'not_found_error', 'model: x')).message).toBe(
      "HTTP 404: model: x (not_found_error). Check the model's name, and the provider's base_url and api.",
    );
  });

  test("reads Mistral's list of invalid fields", () => {
    const detail = [{ loc: ['body', 'top_k'], msg: 'Extra inputs are not permitted' }];
    expect(failureOf(response(422, { object: 'error', message: { detail } })).message).toBe(
      'HTTP 422: body.top_k: Extra inputs are not permitted',
    );
  });

  test('shows a body of unknown shape as it is', () => {
    expect(failureOf(response(500, { oops: 1 })).message).toBe('HTTP 500: {"oops":1}');
    expect(failureOf(response(500)).message).toBe('HTTP 500');
  });
});
