import { setTimeout as sleep } from 'node:timers/promises';
import { type CallOptions, type Client, UnavailableError } from './client.ts';

/** Too low, and a slow restart ends the command. Too high, and a script hangs on a daemon that is gone for good. */
const PATIENCE_MS = 120_000;
const RETRY_MS = 500;

/**
 * A client that rides out a restart of the daemon, for calls that are safe to repeat. It does not wait for a daemon
 * that it has never reached. Once `signal` is aborted it stops trying again.
 */
export function retryingClient(
  client: Client,
  say: (message: string) => void,
  signal?: AbortSignal,
  wasReached = false,
): Client {
  let hasReached = wasReached;
  return async <Answer>(method: string, path: string, body?: unknown, options?: CallOptions): Promise<Answer> => {
    let lostAt: number | undefined;
    for (;;) {
      try {
        const answer = await client<Answer>(method, path, body, options);
        if (lostAt !== undefined) say('The daemon is back.');
        hasReached = true;
        return answer;
      } catch (error) {
        if (!(error instanceof UnavailableError)) throw error;
        hasReached ||= error.mayHaveArrived;
        if (!hasReached) throw error;
        if (signal?.aborted || performance.now() - (lostAt ?? Infinity) > PATIENCE_MS)
          throw new UnavailableError(error.message, true);
        if (lostAt === undefined) say('The daemon is not answering. No work is lost. Waiting for it to come back.');
        lostAt ??= performance.now();
        await sleep(RETRY_MS);
      }
    }
  };
}
