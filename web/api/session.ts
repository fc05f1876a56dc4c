import { signal, storedSignal } from '../lib/signal.ts';

/** The session token. It is not kept in a cookie, because a cookie is sent to every port of the same host. */
export const session = storedSignal('sluice.session');

/** The error to show on the sign-in page, if any. */
export const signInError = signal<string | undefined>(undefined);
