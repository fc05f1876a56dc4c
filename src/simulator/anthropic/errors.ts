import type { ErrorResponse } from '../dialect.ts';
import type { Problem } from '../problem.ts';

type ErrorFields = [status: number, type: string, message: string, errorCode?: string];

export function errorFor(problem: Problem, requestId: string): ErrorResponse {
  const [status, type, message, code] = fieldsFor(problem);
  const error = { type, message, ...(code && { details: { error_code: code } }) };
  const body = { type: 'error', error, request_id: requestId };
  return { status, body };
}

const invalid = (message: string): ErrorFields => [400, 'invalid_request_error', message];
const throttled = (message: string, code?: string): ErrorFields => [429, 'rate_limit_error', message, code];

function fieldsFor(problem: Problem): ErrorFields {
  switch (problem.kind) {
    case 'wrong_key':
      return [401, 'authentication_error', 'invalid x-api-key'];
    case 'unknown_model':
      return [404, 'not_found_error', `model: ${problem.model}`];
    case 'malformed':
      return invalid(`${problem.at}: ${problem.detail}`);
    case 'lone_surrogate':
      return invalid('The request body is not valid JSON: no low surrogate in string');
    case 'empty_content':
      return invalid(`${problem.at}: all messages must have non-empty content`);
    case 'empty_text':
      return invalid(`${problem.at}: text content blocks must be non-empty`);
    case 'unanswered_call':
      return invalid(
        `${problem.at}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${problem.id}.`,
      );
    case 'unmatched_result':
      return invalid(`${problem.at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${problem.id}.`);
    case 'trailing_assistant':
      return invalid(
        'This model does not support assistant message prefill. The conversation must end with a user message.',
      );
    case 'thinking_missing':
    case 'thinking_changed':
      return invalid(
        `${problem.at}: \`thinking\` blocks cannot be modified. They must remain as they were in the original response.`,
      );
    case 'thinking_rebound':
      return invalid(
        `${problem.at}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`,
      );
    case 'context_overflow':
      return invalid(`prompt is too long: ${problem.tokens} tokens > ${problem.limit} maximum`);
    case 'rate_limited':
    case 'never_fits':
      return throttled(
        `This request would exceed your organization's rate limit for ${problem.dimension.replace('_', ' ')} per minute.`,
      );
    case 'too_many_in_flight':
      return throttled('Number of concurrent connections has exceeded your rate limit.');
    case 'throttled':
      return throttled('Rate limit exceeded.');
    case 'quota':
      return throttled('Your organization has reached its monthly spend limit.', 'enforced_spend_limit_reached');
    case 'overloaded':
      return [529, 'overloaded_error', 'Overloaded'];
    case 'server_error':
      return [500, 'api_error', 'Internal server error'];
    case 'script_threw':
      return [500, 'api_error', `The simulator's script threw ${problem.detail}`];
  }
}
