import { signal, storedSignal } from '../lib/signal.ts';

/** The session's token. A cookie would not do: it is also sent to every other port of the same host. */
export const session = storedSignal('sluice.session');

/** Why the sign-in page is showing, if there is more to say than that nobody has signed in. */
export const signInTrouble = signal<string | undefined>(undefined);
