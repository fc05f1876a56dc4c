import { setImmediate } from 'node:timers/promises';
import type { FastifyRequest } from 'fastify';
import { decodeText } from '../config/text-file.ts';
import { messageOf } from '../jobs/text.ts';
import { ValidationError } from '../jobs/validation.ts';
import { Problem } from './problem.ts';

/** Parses a JSON body in UTF-8 or UTF-16, because some editors and shells save files as UTF-16. */
export async function parseBody(request: FastifyRequest, bytes: Buffer): Promise<unknown> {
  if (bytes.length === 0) return undefined;
  if (!/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(request.headers['content-type'] ?? '')) {
    throw new Problem(415, 'Send the body as JSON, with the header "Content-Type: application/json".');
  }
  try {
    const body: unknown = JSON.parse(decodeText(bytes));
    // Parsing the largest body takes half a second, and so does validating it. Yield to other requests in between.
    return await setImmediate(body);
  } catch (error) {
    const detail =
      error instanceof SyntaxError
        ? `The body is not valid JSON: ${messageOf(error)}`
        : 'The body is not UTF-8. Save it as UTF-8.';
    throw new ValidationError([{ path: [], detail }]);
  }
}
