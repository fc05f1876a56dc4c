import type { IncomingHttpHeaders } from 'node:http';
import type { Caching } from './cache.ts';
import type { Counting, Readings } from './limiter.ts';
import type { Problem } from './problem.ts';
import type { ModelRequest } from './prompt.ts';
import type { Heading, Reply } from './reply.ts';
import type { Sealing } from './thinking.ts';
import type { Api } from './types.ts';

export interface ErrorResponse {
  status: number;
  body: { error: { message: string } };
}

/** The server-sent events of one response, in the order that they are asked for. */
export interface EventStream {
  opening(): string;
  /** None of these says that the reply is over, so a stream may be broken off after any. */
  content(reply: Reply): string[];
  closing(reply: Reply): string;
  failure(error: ErrorResponse): string;
}

/** All that differs between providers. */
export interface Dialect {
  api: Api;
  counting: Counting;
  caching: Caching;
  sealing: Sealing;
  callIdPrefix: string;
  requestIdHeader: string;
  keyIn(headers: IncomingHttpHeaders): string | undefined;
  /** Throws a `Refusal` for a body of the wrong shape. */
  read(body: Record<string, unknown>): ModelRequest;
  error(problem: Problem, requestId: string): ErrorResponse;
  /** `waitMs` is given on a throttled call. */
  limitHeaders(readings: Readings, now: number, waitMs?: number): Record<string, string>;
  stream(heading: Heading, body: Record<string, unknown>): EventStream;
  whole(heading: Heading, reply: Reply): object;
}

/** An event that is named after its `type`, as in Messages and Responses. */
export const namedEvent = (type: string, fields: object): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

export const bearerIn = ({ authorization }: IncomingHttpHeaders): string | undefined =>
  /^Bearer (.+)$/i.exec(authorization ?? '')?.[1];
