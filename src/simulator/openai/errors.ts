import type { ErrorResponse } from '../dialect.ts';
import type { Problem } from '../problem.ts';

function envelope(status: number, type: string, code: string | null, message: string, param?: string): ErrorResponse {
  const error = { message, type, param: param ?? null, code };
  return { status, body: { error } };
}

const invalid = (message: string, param?: string, code: string | null = null): ErrorResponse =>
  envelope(400, 'invalid_request_error', code, message, param);

export function chatError(problem: Problem): ErrorResponse {
  switch (problem.kind) {
    case 'wrong_key':
      return envelope(401, 'invalid_request_error', 'invalid_api_key', 'Incorrect API key provided.');
    case 'unknown_model': {
      const message = `The model \`${problem.model}\` does not exist or you do not have access to it.`;
      return envelope(404, 'invalid_request_error', 'model_not_found', message);
    }
    case 'malformed':
      return invalid(`Invalid '${problem.at}': ${problem.detail}`, problem.at);
    case 'lone_surrogate':
      return invalid('We could not parse the JSON body of your request: a string holds a lone surrogate.');
    case 'empty_content':
    case 'empty_text':
      return invalid(`Invalid '${problem.at}': content must be non-empty.`, problem.at);
    case 'unanswered_call':
      return invalid(
        "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. " +
          `The following tool_call_ids did not have response messages: ${problem.id}`,
        problem.at,
      );
    case 'unmatched_result':
      return invalid(
        "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.",
        problem.at,
      );
    case 'trailing_assistant':
      return invalid('The conversation must end with a user message or a tool result.');
    case 'thinking_missing':
    case 'thinking_changed':
    case 'thinking_rebound':
      return invalid('The `reasoning_content` in the thinking mode must be passed back to the API.', problem.at);
    case 'context_overflow':
      return invalid(
        `This model's maximum context length is ${problem.limit} tokens. However, your messages resulted in ` +
          `${problem.tokens} tokens. Please reduce the length of the messages.`,
        'messages',
        'context_length_exceeded',
      );
    case 'rate_limited':
    case 'never_fits': {
      const type = problem.dimension === 'requests' ? 'requests' : 'tokens';
      const message =
        problem.kind === 'never_fits'
          ? `Request too large for this model on ${type} per min: Limit ${problem.perMinute}, Requested ${problem.requested}.`
          : `Rate limit reached for this model on ${type} per min.`;
      return envelope(429, type, 'rate_limit_exceeded', message);
    }
    case 'too_many_in_flight':
      return envelope(429, 'requests', 'rate_limit_exceeded', 'Rate limit reached: too many concurrent requests.');
    case 'throttled':
      return envelope(429, 'requests', 'rate_limit_exceeded', 'Rate limit exceeded.');
    case 'quota': {
      const message = 'You exceeded your current quota, please check your plan and billing details.';
      return envelope(429, 'insufficient_quota', 'insufficient_quota', message);
    }
    case 'overloaded':
      return envelope(503, 'server_error', 'server_is_overloaded', 'The server is overloaded. Please try again later.');
    case 'server_error':
      return envelope(500, 'server_error', null, 'The server had an error while processing your request.');
    case 'script_threw':
      return envelope(500, 'server_error', null, `The simulator's script threw ${problem.detail}`);
  }
}

/** Responses has its own messages for history errors, and shares the rest with Chat. */
export function responsesError(problem: Problem): ErrorResponse {
  switch (problem.kind) {
    case 'unanswered_call':
      return invalid(`No tool output found for function call ${problem.id}.`, 'input');
    case 'unmatched_result':
      return invalid(`No tool call found for function call output with call_id ${problem.id}.`, 'input');
    case 'thinking_missing':
      return invalid(`Item '${problem.at}' was provided without its required 'reasoning' item.`, 'input');
    case 'thinking_changed':
    case 'thinking_rebound':
      return invalid(
        `The encrypted content for item '${problem.at}' could not be verified.`,
        'input',
        'invalid_encrypted_content',
      );
    case 'context_overflow':
      return invalid(
        'Your input exceeds the context window of this model. Please adjust your input and try again.',
        'input',
        'context_length_exceeded',
      );
    default:
      return chatError(problem);
  }
}
