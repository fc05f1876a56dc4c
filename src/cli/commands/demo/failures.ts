import { setTimeout as sleep } from 'node:timers/promises';
import type { RawResponse } from '../../../simulator/types.ts';
import type { Narrator } from './narrator.ts';
import type { DemoProvider } from './provider.ts';
import type { WorkerTracker } from './worker-tracker.ts';

export interface FailureContext {
  provider: DemoProvider;
  workers: WorkerTracker;
  narrator: Narrator;
  signal: AbortSignal;
}

const THROTTLE_SECONDS = 2;
const OUTAGE_SECONDS = 3;
/** The longest time that the provider stalls while it waits for every job to reach a model call. */
const MAX_STALL_MS = 2000;

const TOO_MANY_REQUESTS: RawResponse = {
  status: 429,
  headers: { 'retry-after': `${THROTTLE_SECONDS}` },
  body: { type: 'error', error: { type: 'rate_limit_error', message: 'This request would exceed your rate limit.' } },
};

/** Each failure is triggered by a number of calls since the last, not by a time, so that it also occurs on a slow machine. */
const FAILURES = [
  { afterCalls: 10, inject: throttle },
  { afterCalls: 18, inject: spendQuota },
  { afterCalls: 18, inject: killWorker },
];

export async function injectFailures(context: FailureContext): Promise<void> {
  for (const { afterCalls, inject } of FAILURES) {
    await context.provider.waitForCalls(afterCalls, context.signal);
    await inject(context);
  }
}

async function throttle({ provider, narrator, signal }: FailureContext): Promise<void> {
  provider.setFault(TOO_MANY_REQUESTS);
  await provider.nextRejection(signal);
  narrator.tell(
    `Throttled: the provider answers 429 for ${THROTTLE_SECONDS} s.`,
    'Every worker backs off, and no job fails.',
  );
  await sleep(THROTTLE_SECONDS * 1000, undefined, { signal });
  provider.setFault(undefined);
}

async function spendQuota({ provider, narrator, signal }: FailureContext): Promise<void> {
  provider.setFault('quota');
  await provider.nextRejection(signal);
  narrator.tell(
    'Quota outage: the spend limit is reached.',
    'Jobs keep their turns and release their slots. One call probes the provider.',
  );
  await sleep(OUTAGE_SECONDS * 1000, undefined, { signal });
  provider.setFault(undefined);
  narrator.tell('The quota is back.', 'Each job resumes from the turn it had reached.');
}

/** With a real model, a job spends nearly all its time waiting for a reply. The stall makes the kill happen then. */
function killWorker({ provider, workers, narrator, signal }: FailureContext): Promise<void> {
  return provider.stall(async () => {
    const deadline = performance.now() + MAX_STALL_MS;
    do await sleep(MAX_STALL_MS / 3, undefined, { signal });
    while (provider.simulator.inFlight() < workers.running && performance.now() < deadline);

    const victim = workers.busiest();
    if (!victim) return;
    process.kill(victim.pid, 'SIGKILL');
    narrator.tell(
      `Worker ${victim.pid} is killed with SIGKILL, with ${victim.jobs} of the jobs running on it.`,
      'They resume on a live worker, with their conversations and files.',
    );
  });
}
