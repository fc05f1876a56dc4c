import { createInterface } from 'node:readline';
import { SIGN_IN_LOG_MESSAGE } from '../../../api/sign-in.ts';
import type { Json } from '../../../providers/json.ts';

/** Neither wait is endless, because a terminal does not prove that anyone is at it. */
export const OPENING_SECONDS = 15;
export const CLOSING_MINUTES = 15;

/** A person at a terminal, who needs time to open the dashboard, and to look around it afterwards. */
export class Audience {
  readonly #input: NodeJS.ReadableStream;
  readonly #signedIn = new AbortController();

  constructor(input: NodeJS.ReadableStream) {
    this.#input = input;
  }

  /** Takes the daemon's log. */
  read({ msg }: Json): void {
    if (msg === SIGN_IN_LOG_MESSAGE) this.#signedIn.abort();
  }

  seated(stop: AbortSignal): Promise<void> {
    return this.#enter(OPENING_SECONDS * 1000, AbortSignal.any([stop, this.#signedIn.signal]));
  }

  gone(stop: AbortSignal): Promise<void> {
    return this.#enter(CLOSING_MINUTES * 60_000, stop);
  }

  /** Resolves at Enter, at the end of the input, after `ms`, or once `signal` is aborted. */
  #enter(ms: number, signal: AbortSignal): Promise<void> {
    const lines = createInterface({ input: this.#input, terminal: false, signal });
    const timer = setTimeout(() => lines.close(), ms);
    lines.once('line', () => lines.close());
    return new Promise((resolve) => lines.once('close', () => resolve(clearTimeout(timer))));
  }
}
