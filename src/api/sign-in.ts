import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import type { SignInCodes } from '../store/sign-in-codes.ts';

/** A code is printed, and so may reach a log. This is how long the log's readers could use one that nobody else has. */
export const CODE_MINUTES = 10;
export const SESSION_DAYS = 30;
/** What the log says of a new session. The demo waits for it. */
export const SIGN_IN_LOG_MESSAGE = 'A browser signed in';

export const signInCodeSchema = z.object({ code: z.string(), expires_at: z.iso.datetime() });
export type SignInCode = z.infer<typeof signInCodeSchema>;

export const sessionSchema = z.object({
  token: z.string().describe('Goes where the API’s token would'),
  expires_at: z.iso.datetime(),
});
export type Session = z.infer<typeof sessionSchema>;

/** Lets a browser in without showing it the API's token: a code is good for one session. */
export interface SignIn {
  issueCode(): Promise<SignInCode>;
  redeem(code: string): Promise<Session | undefined>;
  isSession(text: string): boolean;
}

/** Both are bound to the token, so a new one ends them all. A session is kept nowhere, and outlives a restart. */
export function createSignIn(token: string, codes: SignInCodes, now = Date.now): SignIn {
  const sign = (text: string): string => createHmac('sha256', token).update(text).digest('base64url');
  const sessionUntil = (expiry: number): string => `session.${expiry}.${sign(`session ${expiry}`)}`;

  return {
    async issueCode() {
      const [code, ttlMs] = [randomBytes(18).toString('base64url'), CODE_MINUTES * 60_000];
      await codes.add(sign(`code ${code}`), ttlMs);
      return { code, expires_at: new Date(now() + ttlMs).toISOString() };
    },

    async redeem(code) {
      if (!(await codes.spend(sign(`code ${code}`)))) return undefined;
      const expiry = now() + SESSION_DAYS * 24 * 3600_000;
      return { token: sessionUntil(expiry), expires_at: new Date(expiry).toISOString() };
    },

    isSession(text) {
      const expiry = Number(text.split('.')[1]);
      const [given, expected] = [Buffer.from(text), Buffer.from(sessionUntil(expiry))];
      return expiry > now() && given.length === expected.length && timingSafeEqual(given, expected);
    },
  };
}
