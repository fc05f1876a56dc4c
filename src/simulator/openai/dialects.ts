import { bearerIn, type Dialect } from '../dialect.ts';
import { readChat } from './chat-request.ts';
import { completionBody, streamCompletion } from './chat-response.ts';
import { chatError, responsesError } from './errors.ts';
import { limitHeaders } from './headers.ts';
import { readResponses } from './responses-request.ts';
import { responseBody, streamResponse } from './responses-response.ts';

const platform = {
  counting: { cacheReadsCount: true, reservesOutput: true, throttledCallsCount: true, rejectsOversized: true },
  callIdPrefix: 'call_',
  requestIdHeader: 'x-request-id',
  keyIn: bearerIn,
  limitHeaders,
} satisfies Partial<Dialect>;

/** Thinking travels as DeepSeek's `reasoning_content`, since OpenAI's own models show none in this format. */
export const chatCompletions: Dialect = {
  ...platform,
  api: 'openai-chat',
  signatureScope: 'none',
  read: readChat,
  error: chatError,
  stream: streamCompletion,
  jsonBody: completionBody,
};

export const responses: Dialect = {
  ...platform,
  api: 'openai-responses',
  signatureScope: 'thinking',
  read: readResponses,
  error: responsesError,
  stream: streamResponse,
  jsonBody: responseBody,
};
