import type { Caller } from '../gate/caller.ts';

/** Runs the timeout's clock from now on, except while the program's calls are all waiting at the gate. */
export class TimeoutClock {
  readonly #caller: Caller;
  #waiting = 0;
  #sending = 0;
  #pause: (() => void) | undefined;

  constructor(caller: Caller) {
    this.#caller = caller;
    this.#update();
  }

  wait(change: 1 | -1): void {
    this.#waiting += change;
    this.#update();
  }

  async sending<Result>(send: () => Promise<Result>): Promise<Result> {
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
    if (this.#waiting > 0 && this.#sending === 0) this.stop();
    else if (!this.#pause) void this.#caller.timed(() => new Promise<void>((resolve) => (this.#pause = resolve)));
  }
}
