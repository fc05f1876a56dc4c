import { setTimeout as sleep } from 'node:timers/promises';
import { type CallOptions, type Client, UnavailableError } from './client.ts';

/** How long to retry. Too low, and a slow restart ends the command. Too high, and a script hangs on a dead daemon. */
const RETRY_TIMEOUT_MS = 120_000;
const RETRY_DELAY_MS = 500;

/**
 * Wraps a client so that it retries while the daemon restarts. Use it only for idempotent calls. It fails at once if it
 * has never reached the daemon, and stops retrying when `signal` aborts.
 */
export function retryingClient(
  client: Client,
  notify: (message: string) => void,
  signal?: AbortSignal,
  wasReached = false,
): Client {
  let hasReached = wasReached;
  return async <Result>(method: string, path: string, body?: unknown, options?: CallOptions): Promise<Result> => {
    let lostAt: number | undefined;
    for (;;) {
      try {
        const result = await client<Result>(method, path, body, options);
        if (lostAt !== undefined) notify('The daemon is back.');
        hasReached = true;
        return result;
      } catch (error) {
        if (!(error instanceof UnavailableError)) throw error;
        hasReached ||= error.mayHaveArrived;
        if (!hasReached) throw error;
        if (signal?.aborted || performance.now() - (lostAt ?? Infinity) > RETRY_TIMEOUT_MS)
          throw new UnavailableError(error.message, true);
        if (lostAt === undefined) notify('The daemon is not answering. No work is lost. Waiting for it to come back.');
        lostAt ??= performance.now();
        await sleep(RETRY_DELAY_MS);
      }
    }
  };
}
