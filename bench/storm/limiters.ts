import type { Dimension, Limits } from '../../src/simulator/types.ts';

export const LATENCY_MS = 200;
const BURST_SECONDS = 2;
/** The work takes this many of a window's quotas, so the floor is four periods. */
const QUOTAS = 4.8;

export type Limiter = 'bucket' | 'fixed_window' | 'sliding_log' | 'in_flight';

/** A whole storm's calls, and what they take of the dimension that is limited. */
export interface Work {
  calls: number;
  amount: number;
}

/** The limits under which `work` takes at least `seconds`. */
export function limitsFor(limiter: Limiter, limited: Dimension, work: Work, seconds: number): Limits {
  if (limiter === 'in_flight') return { maxInFlight: Math.ceil((work.calls * LATENCY_MS) / 1000 / seconds) };
  // The bucket starts full, so its burst comes free.
  if (limiter === 'bucket')
    return { [limited]: Math.round((work.amount * 60) / (seconds + BURST_SECONDS)), burstSeconds: BURST_SECONDS };
  const period = seconds / Math.floor(QUOTAS);
  return { [limited]: Math.round((work.amount * 60) / (QUOTAS * period)), burstSeconds: period, shape: limiter };
}
