import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import type { ConnectionError, FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { LIMITS } from '../jobs/limits.ts';
import { pointerTo, ValidationError } from '../jobs/validation.ts';
import { isOutage } from '../store/connection.ts';
import { SubmissionTimedOut } from '../store/jobs/submissions.ts';
import { RedisFullError } from '../store/memory.ts';

export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  errors: z.array(z.object({ pointer: z.string(), detail: z.string() })).optional(),
});
export type ProblemBody = z.infer<typeof problemSchema>;

/** An HTTP error, sent to the client as RFC 9457 problem details. */
export class Problem extends Error {
  readonly status: number;
  readonly errors: ProblemBody['errors'];

  constructor(status: number, detail: string, errors?: ProblemBody['errors']) {
    super(detail);
    this.status = status;
    this.errors = errors;
  }
}

const MEDIA_TYPE = 'application/problem+json';

const bodyOf = ({ status, message, errors }: Problem): string =>
  JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status] ?? 'Error', status, detail: message, errors });

function badRequest({ message, issues }: ValidationError): Problem {
  const errors = issues.map(({ path, detail }) => ({ pointer: pointerTo(path), detail }));
  return new Problem(400, message, errors);
}

export function notFound(kind: string, id: string): never {
  throw new Problem(404, `There is no ${kind} "${id}". Check the id. Finished work is deleted after retention_days.`);
}

export function noSuchRoute({ method, url }: { method: string; url: string }): never {
  throw new Problem(404, `There is no route ${method} ${url.split('?')[0]}. /docs lists all routes.`);
}

function toProblem(error: FastifyError, { routeOptions, method }: FastifyRequest): Problem | undefined {
  if (error instanceof Problem) return error;
  if (error instanceof ValidationError) return badRequest(error);
  if (error instanceof RedisFullError) return new Problem(503, error.message);
  if (error instanceof SubmissionTimedOut || isOutage(error)) {
    const cause = error.message.includes('OOM')
      ? 'Redis is out of memory. Raise its maxmemory'
      : 'Redis is not answering';
    const isSubmission = method !== 'GET' && routeOptions.schema?.headers !== undefined;
    const safety = isSubmission ? '; with an Idempotency-Key, a submission is always safe to repeat' : '';
    return new Problem(503, `${cause}. Try again shortly${safety}.`);
  }
  if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE') {
    if (routeOptions.bodyLimit < LIMITS.bodyBytes)
      return new Problem(413, `The body is larger than the ${routeOptions.bodyLimit} bytes that this route accepts.`);
    return new Problem(413, `The body is larger than ${LIMITS.bodyBytes / 2 ** 20} MiB. Split the batch.`);
  }
  if (error.statusCode === 400) return badRequest(new ValidationError([{ path: [], detail: error.message }]));
  return error.statusCode && error.statusCode < 500 ? new Problem(error.statusCode, error.message) : undefined;
}

export function sendProblem(error: FastifyError | Problem, request: FastifyRequest, reply: FastifyReply): void {
  const known = toProblem(error as FastifyError, request);
  if (!known) request.log.error({ err: error }, 'A request failed');
  const problem = known ?? new Problem(500, 'Sluice had an internal error. The daemon’s log has the cause.');
  const { status } = problem;
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (status === 503) reply.header('retry-after', 1);
  void reply.code(status).type(MEDIA_TYPE).send(bodyOf(problem));
}

/** Responds to input that Node could not parse as HTTP, which never reaches Fastify's error handler. */
export function rejectMalformedRequest({ code }: ConnectionError, socket: Socket): void {
  const problem =
    code === 'HPE_HEADER_OVERFLOW'
      ? new Problem(431, 'The headers and the URL are too long. Shorten them.')
      : new Problem(
          code === 'ERR_HTTP_REQUEST_TIMEOUT' ? 408 : 400,
          `The request is incomplete or is not valid HTTP (${code}).`,
        );
  const head = `HTTP/1.1 ${problem.status} ${STATUS_CODES[problem.status]}\r\ncontent-type: ${MEDIA_TYPE}`;
  if (socket.writable) socket.write(`${head}\r\nconnection: close\r\n\r\n${bodyOf(problem)}`);
  socket.destroySoon();
}
