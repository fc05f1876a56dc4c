import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import type { SignInCodes } from '../store/sign-in-codes.ts';

/** Codes expire quickly because they are printed and may reach a log, where anyone could redeem an unused one. */
export const CODE_MINUTES = 10;
export const SESSION_DAYS = 30;
/** Logged for each new session. The demo waits for this message. */
export const SIGN_IN_LOG_MESSAGE = 'A browser signed in';

export const signInCodeSchema = z.object({ code: z.string(), expires_at: z.iso.datetime() });
export type SignInCode = z.infer<typeof signInCodeSchema>;

export const sessionSchema = z.object({
  token: z.string().describe('Send this in place of the API token'),
  expires_at: z.iso.datetime(),
});
export type Session = z.infer<typeof sessionSchema>;

/** Signs a browser in without revealing the API token. Each code can be exchanged for one session. */
export interface SignIn {
  issueCode(): Promise<SignInCode>;
  redeem(code: string): Promise<Session | undefined>;
  isSession(text: string): boolean;
}

/**
 * Codes and sessions are signed with the API token, so changing the token invalidates them all. Sessions are stateless,
 * so they survive a restart.
 */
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
