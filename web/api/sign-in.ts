import { messageOf } from '../../src/jobs/text.ts';
import { call, hasStatus } from './http.ts';
import { session, signInTrouble } from './session.ts';
import type { Session, SignInCode } from './types.ts';

async function redeem(code: string): Promise<void> {
  const { token } = await call<Session>('POST', '/sign-in', { body: { code }, token: '' });
  signInTrouble.set(undefined);
  session.set(token);
}

/** A link that has been used leaves any session as it is, so the browser that used it can open it again. */
export async function signInFromLink(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get('code');
  if (code === null) return;
  history.replaceState(null, '', location.pathname + location.search);
  await redeem(code).catch((error: unknown) => signInTrouble.set(messageOf(error)));
}

/** The token is used once, to buy a session, and is not kept. */
export async function signInWithToken(token: string): Promise<void> {
  const wrong = new Error('That is not this daemon’s token. Paste what `sluice token` prints.');
  // No header could carry it.
  if (!/^[!-~]+$/.test(token)) throw wrong;
  const { code } = await call<SignInCode>('POST', '/v1/sign-in-codes', { token }).catch((error: unknown) => {
    throw hasStatus(error, 401) ? wrong : error;
  });
  await redeem(code);
}

export function signOut(): void {
  signInTrouble.set(undefined);
  session.set(null);
}
