import type { Logger } from 'pino';
import { backoffMs } from '../jobs/backoff.ts';
import type { Calls } from '../store/gate/calls.ts';

const FIRST_RETRY_MS = 100;
/** These span about half an hour. */
const MAX_TRIES = 15;

/**
 * Bills a call and releases its reservation. Resolves after the first try, and retries a failure in the background,
 * because an unsettled call holds its share of every cap and budget until its worker ends. A repeat is harmless.
 */
export async function settleCall(
  context: { calls: Calls; worker: string; log: Logger },
  settlement: Omit<Parameters<Calls['settle']>[0], 'worker'>,
  tries = 1,
): Promise<void> {
  const { calls, worker, log } = context;
  try {
    await calls.settle({ worker, ...settlement });
  } catch (err) {
    const fields = { err, call: settlement.call, tries };
    if (tries >= MAX_TRIES)
      return log.error(fields, 'Could not settle a model call. Its reservation is held until this worker ends');
    log.warn(fields, 'Could not settle a model call. Trying again');
    const delayMs = backoffMs(FIRST_RETRY_MS, tries, Math.random());
    setTimeout(() => void settleCall(context, settlement, tries + 1), delayMs).unref();
  }
}
