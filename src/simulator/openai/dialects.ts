import { bearerIn, type Dialect } from '../dialect.ts';
import { readChat } from './chat-request.ts';
import { streamCompletion, wholeCompletion } from './chat-response.ts';
import { chatError, responsesError } from './errors.ts';
import { limitHeaders } from './headers.ts';
import { readResponses } from './responses-request.ts';
import { streamResponse, wholeResponse } from './responses-response.ts';

const platform = {
  counting: { cacheReadsCount: true, reservesOutput: true, throttledCallsCount: true, refusesOversized: true },
  caching: 'automatic',
  callIdPrefix: 'call_',
  requestIdHeader: 'x-request-id',
  keyIn: bearerIn,
  limitHeaders,
} satisfies Partial<Dialect>;

/** Thinking travels as DeepSeek's `reasoning_content`, since OpenAI's own models show none in this format. */
export const chatCompletions: Dialect = {
  ...platform,
  api: 'openai-chat',
  sealing: 'none',
  read: readChat,
  error: chatError,
  stream: streamCompletion,
  whole: wholeCompletion,
};

export const responses: Dialect = {
  ...platform,
  api: 'openai-responses',
  sealing: 'thinking',
  read: readResponses,
  error: responsesError,
  stream: streamResponse,
  whole: wholeResponse,
};
