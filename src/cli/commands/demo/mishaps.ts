import { setTimeout as sleep } from 'node:timers/promises';
import type { RawResponse } from '../../../simulator/types.ts';
import type { StagedProvider } from './provider.ts';
import type { Roster } from './roster.ts';
import { TOTAL_TURNS } from './sample.ts';

export interface Stage {
  provider: StagedProvider;
  roster: Roster;
  say: (message: string) => void;
  signal: AbortSignal;
}

const THROTTLE_SECONDS = 2;
const OUTAGE_SECONDS = 3;
/** The longest that the provider stalls for every job to reach a model call. */
const GATHER_MS = 2000;

const TOO_MANY_REQUESTS: RawResponse = {
  status: 429,
  headers: { 'retry-after': `${THROTTLE_SECONDS}` },
  body: { type: 'error', error: { type: 'rate_limit_error', message: 'This request would exceed your rate limit.' } },
};

/** Each comes at a share of the batch's calls, not at a time, so a slow machine meets them all too. */
const MISHAPS = [
  { at: 0.2, strike: throttle },
  { at: 0.45, strike: spendQuota },
  { at: 0.7, strike: killWorker },
];

export async function playMishaps(stage: Stage): Promise<void> {
  for (const { at, strike } of MISHAPS) {
    await stage.provider.taken(at * TOTAL_TURNS, stage.signal);
    await strike(stage);
  }
}

async function throttle({ provider, say, signal }: Stage): Promise<void> {
  provider.refuseWith(TOO_MANY_REQUESTS);
  await provider.refusal(signal);
  say(`> Throttled: the provider answers 429 for ${THROTTLE_SECONDS} s.\n  Every worker holds back, and no job fails.`);
  await sleep(THROTTLE_SECONDS * 1000, undefined, { signal });
  provider.refuseWith(undefined);
}

async function spendQuota({ provider, say, signal }: Stage): Promise<void> {
  provider.refuseWith('quota');
  await provider.refusal(signal);
  say(
    '> Quota outage: the spend limit is reached.\n  Jobs keep their turns and give back their slots. One call probes.',
  );
  await sleep(OUTAGE_SECONDS * 1000, undefined, { signal });
  provider.refuseWith(undefined);
  say('> The quota is back.\n  Each job goes on from the turn it had reached.');
}

/** With a real model, a job spends nearly all its time waiting for a reply. The stall makes the kill land there. */
function killWorker({ provider, roster, say, signal }: Stage): Promise<void> {
  return provider.stall(async () => {
    const deadline = performance.now() + GATHER_MS;
    do await sleep(GATHER_MS / 3, undefined, { signal });
    while (provider.simulator.inFlight() < roster.running && performance.now() < deadline);

    const victim = roster.busiest();
    if (!victim) return;
    process.kill(victim.pid, 'SIGKILL');
    say(
      `> Worker ${victim.pid} is killed with SIGKILL, with ${victim.jobs} of the jobs in hand.\n` +
        '  They resume on a live worker, with their conversations and files.',
    );
  });
}
