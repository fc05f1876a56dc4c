import { messageOf } from '../../src/jobs/text.ts';
import { call, hasStatus } from './http.ts';
import { session, signInError } from './session.ts';
import type { Session, SignInCode } from './types.ts';

async function redeem(code: string): Promise<void> {
  const { token } = await call<Session>('POST', '/sign-in', { body: { code }, token: '' });
  signInError.set(undefined);
  session.set(token);
}

/** Signs in with the code in the URL. A used code leaves an existing session intact, so the link can be reopened. */
export async function signInFromLink(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get('code');
  if (code === null) return;
  history.replaceState(null, '', location.pathname + location.search);
  await redeem(code).catch((error: unknown) => signInError.set(messageOf(error)));
}

/** Exchanges the API token for a session. The token is not stored. */
export async function signInWithToken(token: string): Promise<void> {
  const invalidToken = new Error('That is not this daemon’s token. Paste what `sluice token` prints.');
  // Such a token is not valid in an HTTP header.
  if (!/^[!-~]+$/.test(token)) throw invalidToken;
  const { code } = await call<SignInCode>('POST', '/v1/sign-in-codes', { token }).catch((error: unknown) => {
    throw hasStatus(error, 401) ? invalidToken : error;
  });
  await redeem(code);
}

export function signOut(): void {
  signInError.set(undefined);
  session.set(null);
}
