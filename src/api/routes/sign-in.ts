import { z } from 'zod';
import { bearerOf } from '../auth.ts';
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
/** Anyone may send this body. */
const MAX_BODY_BYTES = 1024;

const codeRoute = {
  summary: `Make a code that signs one browser in, within ${CODE_MINUTES} minutes`,
  description: 'The dashboard takes it as `/#code=CODE`.',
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

/** Belongs under /v1. */
export function signInCodeRoute(app: App, signIn: SignIn): void {
  app.post('/sign-in-codes', { schema: codeRoute }, async (request, reply) => {
    // Otherwise it could renew itself for ever.
    if (signIn.isSession(bearerOf(request) ?? ''))
      throw new Problem(403, 'A session cannot make sign-in codes. Send the token that `sluice token` prints.');
    return reply.code(201).send(await signIn.issueCode());
  });
}

/** Needs no token. */
export function signInRoute(app: App, signIn: SignIn): void {
  app.post('/sign-in', { schema: redeemRoute, bodyLimit: MAX_BODY_BYTES }, async (request, reply) => {
    const session = await signIn.redeem(request.body.code);
    if (!session)
      throw new Problem(401, 'This sign-in link has been used or has expired. `sluice dashboard` prints a new one.');
    request.log.info({ ip: request.ip }, SIGN_IN_LOG_MESSAGE);
    return reply.code(201).send(session);
  });
}
