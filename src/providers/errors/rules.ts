import { nextMidnight } from '../times.ts';
import type { FailureClass } from '../types.ts';

/** Matches a response when all of its fields do. A list matches when any of its members does. */
export interface Matcher {
  status?: number[];
  code?: (string | RegExp)[];
  message?: RegExp;
  header?: [name: string, value: RegExp];
  host?: RegExp;
}

export interface Rule {
  name: string;
  class: FailureClass;
  /** The rule applies if any one of these matches. */
  matchers: Matcher[];
  isConcurrencyLimit?: true;
  mayBeOutage?: true;
  mayFitLowerCap?: true;
  /** When the quota resets, if the response does not say. */
  reset?: (now: number) => number;
  /** The UTC offset of a reset time that is stated without one. */
  utcOffset?: string;
  /** What the user can do about it. */
  hint?: string;
}

// Codes from 1113 to 1321 are Z.ai's. Those from 1002 to 1041, and above 2000, are MiniMax's.

/** These errors resemble a spent quota, so they are matched first. */
const QUOTA_LOOKALIKES: Rule[] = [
  {
    name: 'request above a whole limit',
    class: 'never_fits',
    matchers: [
      { code: ['weight_exceeds_budget'] },
      { status: [402], message: /weight_exceeds_budget/ },
      { message: /Request too large for .*Limit:? \d+, Requested:? \d+/is },
    ],
    hint: 'Lower max_output_tokens or shorten the prompt.',
  },
  {
    name: 'in-flight budget',
    class: 'rate',
    isConcurrencyLimit: true,
    matchers: [{ code: ['openrouter_in_flight_budget'], header: ['retry-after', /./] }],
  },
  {
    name: 'no allowance for the model',
    class: 'model',
    matchers: [
      { code: ['RESOURCE_EXHAUSTED'], message: /\blimit: 0(?!\.?\d)/ },
      { code: ['1311', /model_access_denied$/, 'Model.AccessDenied'] },
      { message: /(does not|doesn't|don't) have access to (the )?model|not allowed to access model/i },
      { message: /plan does not (yet )?include access to|套餐暂未开放/i },
    ],
    hint: 'This key has no access to the model: choose another, or upgrade the plan.',
  },
  {
    name: 'DashScope concurrency',
    class: 'rate',
    isConcurrencyLimit: true,
    matchers: [{ message: /concurrency allocated quota exceeded/i }],
  },
  {
    // DashScope words its per-minute limit exactly as OpenAI words a spent balance.
    name: 'DashScope tokens per minute',
    class: 'rate',
    matchers: [
      { message: /(?<!(free|hour|week|month) )allocated quota exceeded/i },
      { message: /^(?!.*allocated quota exceeded).*#token-limit/is },
      { code: ['Throttling.AllocationQuota'], message: /exceeded your current quota/i },
      { host: /\.aliyuncs\.com$/, status: [429], message: /exceeded your current quota/i },
    ],
  },
];

/** The words "quota" and "billing" alone prove nothing: Gemini uses both for its ordinary per-minute limit. */
const QUOTAS: Rule[] = [
  {
    name: 'daily quota, Pacific time',
    class: 'quota',
    matchers: [{ status: [429], code: [/PerDay/] }],
    reset: (now) => nextMidnight('America/Los_Angeles', now),
  },
  {
    name: 'daily quota, UTC',
    class: 'quota',
    matchers: [{ message: /free-models-per-day/ }],
    reset: (now) => nextMidnight('UTC', now),
  },
  {
    name: 'plan window, China time',
    class: 'quota',
    matchers: [
      { code: ['1304', '1308', '1310', /^13(1[6-9]|2[01])$/, '2056'] },
      { message: /Usage limit reached for \d|(Weekly|Monthly) Limit Exhausted/i },
      { message: /使用上限|(今日|每日|当日).{0,12}(限额|上限)|限额将在/ },
    ],
    utcOffset: '+08:00',
  },
  {
    name: 'plan window',
    class: 'quota',
    matchers: [
      { status: [429], header: ['anthropic-ratelimit-unified-status', /^rejected$/] },
      { message: /(hour|week|month) allocated quota exceeded/i },
      { message: /usage limit (for this (billing cycle|period)|(has been )?(exceeded|reached))/i },
      { message: /daily (call|usage) limit/i },
      { message: /\b[TR]PD\b|tokens per day/ },
    ],
  },
  {
    // OpenRouter and LiteLLM reserve the cost of the whole output cap, so money may remain.
    name: 'reservation refused',
    class: 'quota',
    mayFitLowerCap: true,
    matchers: [{ message: /or fewer max_tokens|Estimated request cost/i }],
    hint: 'Add credit, raise the spending limit with the provider, or lower max_output_tokens.',
  },
  {
    name: 'money spent',
    class: 'quota',
    matchers: [
      { code: ['insufficient_quota', 'billing_error', 'credit_balance_exhausted', 'budget_exceeded', 'Arrearage'] },
      { code: ['exceeded_current_quota_error', 'AllocationQuota.FreeTierOnly', '1008', '1113', '1309'] },
      { code: [/(spend|usage)_limit_(reached|exceeded)$/, /^insufficient_(balance|user_quota)/] },
      { message: /reached your specified (workspace )?API usage limits|credit balance is too low/i },
      { message: /prepayment credits are depleted|insufficient (account )?(balance|credits)|balance is insufficient/i },
      { message: /Budget has been exceeded|ExceededBudget|crossed budget/i },
      {
        message: /account is in good standing|Free allocated quota exceeded|free tier of the model has been exhausted/i,
      },
      { message: /(plan|package|subscription) has expired/i },
      { message: /余额不足|欠费|(额度|余额|资源包)已?(不足|用尽|用完|耗尽)|套餐已(到期|过期)/ },
      { status: [403], message: /(Budget|Key) limit exceeded/i },
      { status: [402] },
    ],
    hint: 'Add credit or raise the spending limit with the provider.',
  },
];

/** Errors caused by one request, whatever their status. */
const REQUEST_ERRORS: Rule[] = [
  {
    name: 'context window',
    class: 'context',
    // Some servers count the output cap towards the window.
    mayFitLowerCap: true,
    matchers: [
      { code: ['context_length_exceeded', 'exceed_context_size_error', '1261'] },
      { message: /(prompt|input( token length)?) (is )?too long|Prompt exceeds max length|ContextWindowExceeded/i },
      {
        message:
          /maximum (context|prompt) length|exceed(s|ed)? (the )?(available |max )?context (window|limit|length|size)/i,
      },
      { message: /exceeded model token limit|Range of input length should be|context window exceeds limit/i },
      {
        message: /longer than the (model's context|maximum model) length|exceeds the maximum allowed (input )?length/i,
      },
      { message: /reduce the length of the messages/i },
      { message: /input token count.*exceeds the maximum/is },
      { message: /tokens to keep from the initial prompt|Trying to keep the first/i },
      { message: /(prompt|输入|上下文).{0,12}(超长|过长|超[过出].{0,12}(长度|限制|上限))|超[过出].{0,12}上下文/i },
    ],
  },
  {
    name: "output cap above the model's",
    class: 'output_cap',
    matchers: [
      { message: /max_(completion_|output_)?tokens\W{0,3}(is too large|\d+ > \d+|must be (less than|at most|<=))/i },
      { message: /range of max_tokens|max_tokens.{0,40}(less than or equal to|above maximum value|参数非法)/i },
      { message: /maximum tokens you requested exceeds the model limit|does not support max tokens >/i },
    ],
    hint: 'Lower max_output_tokens.',
  },
  {
    name: 'moderation',
    class: 'refused',
    matchers: [
      { code: ['content_policy_violation', 'content_filter', /moderation|guardrail/] },
      { code: ['cyber_policy', 'bio_policy', 'misalignment_policy_violation'] },
      { code: ['1301', '1026', '1027', /^data_?inspection_?failed$/i] },
      { message: /unsafe or sensitive content|敏感(内容|信息|词)|内容(审核|违规)/i },
      { status: [403], message: /flagged|moderation|guardrail/i },
      { code: ['invalid_prompt'], message: /flagged/i },
    ],
  },
  { name: 'malformed tool call', class: 'transient', matchers: [{ code: ['tool_use_failed'] }] },
];

const THROTTLES: Rule[] = [
  { name: 'ramp', class: 'ramp', matchers: [{ code: ['ramp_limit_exceeded', 'slow_down'] }] },
  {
    name: 'no flex capacity',
    class: 'no_capacity',
    matchers: [
      { code: ['flex_unavailable', 'resource_unavailable', 'capacity_exceeded'] },
      { status: [429], message: /Resource Unavailable/i },
      { status: [498] },
    ],
  },
  {
    name: 'server full',
    class: 'overloaded',
    isConcurrencyLimit: true,
    matchers: [{ message: /Context size has been exceeded|server busy|Worker at capacity/i }],
  },
  {
    name: 'overloaded',
    class: 'overloaded',
    matchers: [
      { code: [/overloaded/, 'capacity_exhausted', 'insufficient_system_resource', '1305', '1312'] },
      { message: /^Loading model|访问量过大|负载已饱和|(服务|服务器|系统)繁忙/i },
      { status: [503, 529] },
    ],
  },
  {
    name: 'fair-use restriction',
    class: 'auth',
    matchers: [{ code: ['1313'] }],
    hint: 'Ask the provider to lift the restriction on this account.',
  },
  {
    name: 'concurrency limit',
    class: 'rate',
    isConcurrencyLimit: true,
    matchers: [
      { status: [429], message: /concurren|max_parallel_requests/i },
      { code: ['1302', '1041'] },
      { message: /并发.{0,6}(过高|超|上限)/ },
    ],
  },
  {
    name: 'rate limit',
    class: 'rate',
    matchers: [
      { status: [429] },
      { code: [/^rate_limit_(error|exceeded|reached_error)$/, /^throttling/i, '1303', '1002', '1039'] },
      { message: /rate limit (reached|exceeded)|Too many requests/i },
      // Bedrock's. In lower case, the same words are Cohere's for an overflow.
      { message: /(^|: )Too many tokens/ },
      { message: /频率(过高|超限)|速率限制|请求过于频繁|限流/ },
    ],
  },
];

const REJECTIONS: Rule[] = [
  {
    name: 'body too large',
    class: 'too_large',
    matchers: [{ status: [413] }, { code: ['request_too_large', 'payload_too_large'] }],
  },
  {
    name: 'key rejected',
    class: 'auth',
    matchers: [
      { status: [401] },
      { code: ['invalid_api_key', 'organization_on_hold'] },
      { status: [200, 400, 500], code: ['authentication_error', '1004', '2049'] },
      { message: /API key not valid/i },
    ],
    hint: "Check the provider's key, and that it belongs to this base_url.",
  },
  {
    name: 'proxy credentials rejected',
    class: 'auth',
    matchers: [{ status: [407] }],
    hint: 'Check the user and password in HTTPS_PROXY or HTTP_PROXY.',
  },
  {
    name: 'unknown model or route',
    class: 'model',
    matchers: [
      { status: [404] },
      { code: ['not_found_error', 'model_not_found', 'no_endpoints', '1211'] },
      { message: /Model Not Exist|is not a valid model ID|模型不存在/i },
    ],
    hint: "Check the model's name, and the provider's base_url and api.",
  },
  { name: 'forbidden', class: 'forbidden', matchers: [{ status: [403] }, { code: ['permission_error'] }] },
  {
    name: 'history rejected',
    class: 'bad_history',
    matchers: [
      { message: /bound to a different conversation|cannot be modified|Invalid `?signature`? in `?thinking/i },
      { message: /tool_use`? ids were found without|must be followed by tool messages|No tool output found/i },
      { message: /Failed to parse tool call arguments|provided without its required/i },
      { status: [400], message: /reasoning_content|thought_signature/ },
      { code: ['invalid_encrypted_content', 'invalid_request_message_order'] },
    ],
  },
  {
    name: 'tools need the Responses API',
    class: 'invalid',
    matchers: [{ message: /Function tools with reasoning_effort are not supported/i }],
    hint: 'Set api = "openai-responses" for this provider.',
  },
  {
    name: 'output cap rejected',
    class: 'invalid',
    mayFitLowerCap: true,
    matchers: [{ status: [400, 422], message: /max[_ ]?(new|completion|output)?[_ ]?tokens/i }],
  },
  {
    name: 'setting rejected',
    class: 'invalid',
    matchers: [{ status: [400, 422], message: /temperature|effort|service[_ ]tier/i }],
    hint: 'The model rejected the effort, temperature or service_tier. Change or remove the setting that the error names.',
  },
  {
    name: 'redirect',
    class: 'invalid',
    matchers: [{ status: [301, 302, 303, 307, 308] }],
    hint: 'Redirects are not followed, because they would forward the key. Set base_url to the final address.',
  },
  {
    name: 'no server behind the gateway',
    class: 'transient',
    mayBeOutage: true,
    matchers: [
      // 521 to 524 are Cloudflare's, and the message is LiteLLM's.
      { status: [502, 504, 521, 522, 523, 524] },
      { status: [500], message: /APIConnectionError|Connection error|Cannot connect to host/ },
    ],
  },
  { name: 'told to retry', class: 'transient', matchers: [{ header: ['x-should-retry', /^true$/] }] },
  { name: 'told not to retry', class: 'invalid', matchers: [{ header: ['x-should-retry', /^false$/] }] },
  { name: 'timeout or conflict', class: 'transient', matchers: [{ status: [408, 409] }] },
  {
    name: 'request rejected',
    class: 'invalid',
    matchers: [
      { status: Array.from({ length: 100 }, (_, offset) => 400 + offset) },
      { status: [200], code: ['invalid_request_error', 'invalid_prompt', '2013'] },
    ],
  },
];

/**
 * The first rule that matches decides, so a rule that reads a code or a message comes before one that reads the status.
 * To recognise a new error, add a rule or a matcher above. gate/retry-policy.ts says what follows each class.
 */
export const RULES: readonly Rule[] = [...QUOTA_LOOKALIKES, ...QUOTAS, ...REQUEST_ERRORS, ...THROTTLES, ...REJECTIONS];
