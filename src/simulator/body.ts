import type { IncomingMessage } from 'node:http';
import { ProblemError } from './problem.ts';

/** Resolves to undefined if the client disconnects before the end. */
export function receive(request: IncomingMessage): Promise<string | undefined> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () => resolve(Buffer.concat(chunks).toString()));
    request.on('error', () => resolve(undefined));
  });
}

/** UTF-8 cannot carry a lone surrogate, so only a body with such an escape needs the slower parse. */
const SURROGATE_ESCAPE = /\\ud[89a-f]/i;

export function parseBody(text: string): Record<string, unknown> {
  let body: unknown;
  try {
    body = JSON.parse(text, SURROGATE_ESCAPE.test(text) ? rejectLoneSurrogates : undefined);
  } catch (error) {
    if (error instanceof ProblemError) throw error;
    throw new ProblemError({ kind: 'malformed', at: 'body', detail: 'The request body is not valid JSON' });
  }
  if (isObject(body)) return body;
  throw new ProblemError({ kind: 'malformed', at: 'body', detail: 'The request body must be a JSON object' });
}

function rejectLoneSurrogates(key: string, value: unknown): unknown {
  if (key.isWellFormed() && (typeof value !== 'string' || value.isWellFormed())) return value;
  throw new ProblemError({ kind: 'lone_surrogate' });
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
