import { hash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest, onRequestAsyncHookHandler } from 'fastify';
import { Problem } from './problem.ts';
import type { SignIn } from './sign-in.ts';

const digest = (text: string): Buffer => hash('sha256', text, 'buffer');

export const bearerTokenOf = ({ headers }: FastifyRequest): string | undefined =>
  /^Bearer +(\S+) *$/i.exec(headers.authorization ?? '')?.[1];

/** Runs before the body is read, so an unauthenticated client cannot make the server parse anything. */
export function requireToken(token: string, signIn: SignIn): onRequestAsyncHookHandler {
  const expected = digest(token);
  return async (request) => {
    const given = bearerTokenOf(request);
    if (given !== undefined && (timingSafeEqual(digest(given), expected) || signIn.isSession(given))) return;
    const issue = given === undefined ? 'This route needs a token' : 'The token is wrong';
    throw new Problem(401, `${issue}. Send "Authorization: Bearer TOKEN" with the token that \`sluice token\` prints.`);
  };
}
