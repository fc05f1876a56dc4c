import type { Simulator } from '../../src/simulator/types.ts';

export const AT_ONCE = 90;

export interface Trial {
  simulator: Pick<Simulator, 'url' | 'key'>;
  prompts: string[];
  /** A contender that has not finished after this long gives up. */
  timeoutMs: number;
  signal: AbortSignal;
}

/** Runs every prompt as an agent, and returns the number of failed attempts, which the provider cannot see. */
export type Contender = (trial: Trial) => Promise<{ attemptsSpent: number }>;
