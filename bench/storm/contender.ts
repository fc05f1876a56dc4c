import type { Simulator } from '../../src/simulator/types.ts';

export const AT_ONCE = 90;

export interface Heat {
  simulator: Simulator;
  prompts: string[];
  /** A contender that has not finished by then gives up. */
  patienceMs: number;
  signal: AbortSignal;
}

/** Runs every prompt as an agent, and says how many attempts failed: the one figure that a provider cannot see. */
export type Contender = (heat: Heat) => Promise<{ attemptsSpent: number }>;
