import type { Caller } from '../gate/caller.ts';

/** Counts a program's running time against `timeout_seconds`, except while all its model calls wait at the gate. */
export class TimeoutClock {
  readonly #caller: Caller;
  #openCalls = 0;
  #sending = 0;
  #pause: (() => void) | undefined;

  constructor(caller: Caller) {
    this.#caller = caller;
    this.#update();
  }

  /** Counts a call as it enters (1) or leaves (-1) the gate. */
  countCall(change: 1 | -1): void {
    this.#openCalls += change;
    this.#update();
  }

  /** Keeps the clock running while an admitted call is with the provider. */
  async whileSending<Result>(send: () => Promise<Result>): Promise<Result> {
    this.#sending += 1;
    this.#update();
    return send().finally(() => {
      this.#sending -= 1;
      this.#update();
    });
  }

  stop(): void {
    this.#pause?.();
    this.#pause = undefined;
  }

  #update(): void {
    if (this.#openCalls > 0 && this.#sending === 0) this.stop();
    else if (!this.#pause) void this.#caller.timed(() => new Promise<void>((resolve) => (this.#pause = resolve)));
  }
}
