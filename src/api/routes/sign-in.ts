import { z } from 'zod';
import { bearerTokenOf } from '../auth.ts';
import type { App } from '../context.ts';
import { Problem } from '../problem.ts';
import {
  CODE_MINUTES,
  SESSION_DAYS,
  SIGN_IN_LOG_MESSAGE,
  type SignIn,
  sessionSchema,
  signInCodeSchema,
} from '../sign-in.ts';

const tags = ['sign-in'];
/** The limit is low because this body is parsed without authentication. */
const MAX_BODY_BYTES = 1024;

const codeRoute = {
  summary: `Create a single-use sign-in code that is valid for ${CODE_MINUTES} minutes`,
  description: 'The dashboard accepts the code as `/#code=CODE`.',
  tags,
  response: { 201: signInCodeSchema },
};
const redeemRoute = {
  summary: `Exchange a code for a session of ${SESSION_DAYS} days`,
  tags,
  security: [],
  body: z.strictObject({ code: z.string() }),
  response: { 201: sessionSchema },
};

/** Register this route under /v1, where it requires the token. */
export function signInCodeRoute(app: App, signIn: SignIn): void {
  app.post('/sign-in-codes', { schema: codeRoute }, async (request, reply) => {
    // Otherwise a session could renew itself indefinitely.
    if (signIn.isSession(bearerTokenOf(request) ?? ''))
      throw new Problem(403, 'A session cannot make sign-in codes. Send the token that `sluice token` prints.');
    return reply.code(201).send(await signIn.issueCode());
  });
}

/** This route needs no token, because the code is the credential. */
export function signInRoute(app: App, signIn: SignIn): void {
  app.post('/sign-in', { schema: redeemRoute, bodyLimit: MAX_BODY_BYTES }, async (request, reply) => {
    const session = await signIn.redeem(request.body.code);
    if (!session)
      throw new Problem(401, 'This sign-in link has been used or has expired. `sluice dashboard` prints a new one.');
    request.log.info({ ip: request.ip }, SIGN_IN_LOG_MESSAGE);
    return reply.code(201).send(session);
  });
}
