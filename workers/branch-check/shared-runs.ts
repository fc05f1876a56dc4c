/**
 * Runs one piece of work at a time for each key. Callers that arrive during a run share the next one, so the run that
 * a caller gets has always started after its call.
 */
export class SharedRuns<Result> {
  readonly #latest = new Map<string, { done: Promise<Result>; hasStarted: boolean }>();

  join(key: string, work: () => Promise<Result>): Promise<Result> {
    const earlier = this.#latest.get(key);
    if (earlier && !earlier.hasStarted) return earlier.done;
    const run = {
      hasStarted: false,
      done: Promise.allSettled([earlier?.done])
        .then((): Promise<Result> => {
          run.hasStarted = true;
          return work();
        })
        .finally((): void => {
          if (this.#latest.get(key) === run) this.#latest.delete(key);
        }),
    };
    this.#latest.set(key, run);
    return run.done;
  }
}
