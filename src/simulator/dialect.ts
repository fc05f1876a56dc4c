import type { IncomingHttpHeaders } from 'node:http';
import type { CountingRules, Readings } from './limiter.ts';
import type { Problem } from './problem.ts';
import type { ModelRequest } from './prompt.ts';
import type { Reply, ResponseMeta } from './reply.ts';
import type { SignatureScope } from './thinking.ts';
import type { Api } from './types.ts';

export interface ErrorResponse {
  status: number;
  body: { error: { message: string } };
}

/** The server-sent events of one response, in the order that they are asked for. */
export interface EventStream {
  opening(): string;
  /** No content event ends the reply, so a stream may be cut after any of them. */
  content(reply: Reply): string[];
  closing(reply: Reply): string;
  failure(error: ErrorResponse): string;
}

/** Everything that differs between the simulated wire formats. */
export interface Dialect {
  api: Api;
  counting: CountingRules;
  signatureScope: SignatureScope;
  callIdPrefix: string;
  requestIdHeader: string;
  keyIn(headers: IncomingHttpHeaders): string | undefined;
  /** Throws a `ProblemError` for a body of the wrong shape. */
  read(body: Record<string, unknown>): ModelRequest;
  error(problem: Problem, requestId: string): ErrorResponse;
  /** `waitMs` is given on a throttled call. */
  limitHeaders(readings: Readings, now: number, waitMs?: number): Record<string, string>;
  stream(meta: ResponseMeta, body: Record<string, unknown>): EventStream;
  jsonBody(meta: ResponseMeta, reply: Reply): object;
}

/** An event that is named after its `type`, as in Messages and Responses. */
export const namedEvent = (type: string, fields: object): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

export const bearerIn = ({ authorization }: IncomingHttpHeaders): string | undefined =>
  /^Bearer (.+)$/i.exec(authorization ?? '')?.[1];
