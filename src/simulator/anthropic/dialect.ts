import { bearerIn, type Dialect } from '../dialect.ts';
import { errorFor } from './errors.ts';
import { limitHeaders } from './headers.ts';
import { readMessages } from './request.ts';
import { messageBody, streamMessage } from './response.ts';

export const messages: Dialect = {
  api: 'anthropic',
  counting: { cacheReadsCount: false, reservesOutput: false, throttledCallsCount: false, rejectsOversized: false },
  signatureScope: 'conversation',
  callIdPrefix: 'toolu_',
  requestIdHeader: 'request-id',
  keyIn: (headers) => headers['x-api-key']?.toString() ?? bearerIn(headers),
  read: readMessages,
  error: errorFor,
  limitHeaders,
  stream: streamMessage,
  jsonBody: messageBody,
};
