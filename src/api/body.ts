import { setImmediate as breathe } from 'node:timers/promises';
import type { FastifyRequest } from 'fastify';
import { decodeText } from '../config/text-file.ts';
import { messageOf } from '../jobs/text.ts';
import { ValidationError } from '../jobs/validation.ts';
import { Problem } from './problem.ts';

/** Reads a body as JSON, in whichever Unicode form an editor or a shell saved it. */
export async function parseBody(request: FastifyRequest, bytes: Buffer): Promise<unknown> {
  if (bytes.length === 0) return undefined;
  if (!/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(request.headers['content-type'] ?? '')) {
    throw new Problem(415, 'Send the body as JSON, with the header "Content-Type: application/json".');
  }
  try {
    const body: unknown = JSON.parse(decodeText(bytes));
    // Reading the largest body takes half a second, and so does checking it. Other requests get a turn between.
    return await breathe(body);
  } catch (error) {
    const detail =
      error instanceof SyntaxError
        ? `The body is not valid JSON: ${messageOf(error)}`
        : 'The body is not UTF-8. Save it as UTF-8.';
    throw new ValidationError([{ path: [], detail }]);
  }
}
