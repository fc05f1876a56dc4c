import { createInterface } from 'node:readline';
import { SIGN_IN_LOG_MESSAGE } from '../../../api/sign-in.ts';
import type { Json } from '../../../providers/json.ts';

/** Both waits have a timeout, because a terminal may be unattended. */
export const START_WAIT_SECONDS = 15;
export const EXIT_WAIT_MINUTES = 15;

/** Pauses an interactive demo, so that the user can open the dashboard before the batch and explore it afterwards. */
export class UserPrompts {
  readonly #input: NodeJS.ReadableStream;
  readonly #signedIn = new AbortController();

  constructor(input: NodeJS.ReadableStream) {
    this.#input = input;
  }

  /** Watches the daemon's log for a dashboard sign-in. */
  onLog({ msg }: Json): void {
    if (msg === SIGN_IN_LOG_MESSAGE) this.#signedIn.abort();
  }

  beforeBatch(stop: AbortSignal): Promise<void> {
    return this.#enter(START_WAIT_SECONDS * 1000, AbortSignal.any([stop, this.#signedIn.signal]));
  }

  afterBatch(stop: AbortSignal): Promise<void> {
    return this.#enter(EXIT_WAIT_MINUTES * 60_000, stop);
  }

  /** Resolves at Enter, at the end of the input, after `ms`, or once `signal` is aborted. */
  #enter(ms: number, signal: AbortSignal): Promise<void> {
    const lines = createInterface({ input: this.#input, terminal: false, signal });
    const timer = setTimeout(() => lines.close(), ms);
    lines.once('line', () => lines.close());
    return new Promise((resolve) => lines.once('close', () => resolve(clearTimeout(timer))));
  }
}
