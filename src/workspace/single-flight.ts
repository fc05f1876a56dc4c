interface Run {
  done: Promise<void>;
  controller: AbortController;
  waiters: number;
}

/** Shares one run among concurrent callers with the same key. The run is aborted once all of them have aborted. */
export class SingleFlight {
  readonly #runs = new Map<string, Run>();

  async join(key: string, work: (signal: AbortSignal) => Promise<void>, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    let run = this.#runs.get(key);
    if (!run) {
      const controller = new AbortController();
      run = { done: work(controller.signal), controller, waiters: 0 };
      this.#runs.set(key, run);
    }
    run.waiters++;
    try {
      await unlessAborted(run.done, signal);
    } finally {
      if (--run.waiters === 0) {
        this.#runs.delete(key);
        run.controller.abort();
        await Promise.allSettled([run.done]);
      }
    }
  }
}

function unlessAborted(done: Promise<void>, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    signal?.addEventListener('abort', abort);
    void done.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}
