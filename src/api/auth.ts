import { createHash, timingSafeEqual } from 'node:crypto';
import type { onRequestAsyncHookHandler } from 'fastify';
import { Problem } from './problem.ts';

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Runs before the body is read, so a stranger cannot make the server parse anything. */
export function requireToken(token: string): onRequestAsyncHookHandler {
  const expected = digest(token);
  return async (request) => {
    const given = /^Bearer +(\S+) *$/i.exec(request.headers.authorization ?? '')?.[1];
    if (given !== undefined && timingSafeEqual(digest(given), expected)) return;
    const fault = given === undefined ? 'This route needs a token' : 'The token is wrong';
    throw new Problem(401, `${fault}. Send "Authorization: Bearer TOKEN" with the one that \`sluice token\` prints.`);
  };
}
