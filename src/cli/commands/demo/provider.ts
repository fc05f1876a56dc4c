import { EventEmitter, once } from 'node:events';
import { steps } from '../../../simulator/script.ts';
import { startSimulator } from '../../../simulator/simulator.ts';
import type { Fault, Simulator } from '../../../simulator/types.ts';
import { answersFor } from './sample.ts';

const LATENCY_MS = 400;

/** The simulator, with the levers that the demo's mishaps pull. */
export interface StagedProvider {
  simulator: Simulator;
  /** Resolves once it has taken this many calls in all. */
  taken(calls: number, signal: AbortSignal): Promise<void>;
  /** Answers every call with `fault`, until it is given undefined. */
  refuseWith(fault: Fault | undefined): void;
  /** Resolves at the next call that it refuses. */
  refusal(signal: AbortSignal): Promise<unknown>;
  /** Begins no reply until `during` has settled. */
  stall(during: () => Promise<void>): Promise<void>;
}

export async function startProvider(): Promise<StagedProvider> {
  const events = new EventEmitter();
  const answer = steps(answersFor);
  let fault: Fault | undefined;
  let stalled: Promise<unknown> | undefined;
  let taken = 0;

  const simulator = await startSimulator({
    async script(call) {
      await stalled;
      return answer(call);
    },
    // Uneven, so that the jobs do not move in step.
    latencyMs: ({ number }) => LATENCY_MS * (0.5 + (number % 5) / 4),
    fault() {
      if (!fault) taken++;
      events.emit(fault ? 'refused' : 'taken');
      return fault;
    },
  });

  return {
    simulator,
    async taken(calls, signal) {
      while (taken < calls) await once(events, 'taken', { signal });
    },
    refuseWith(next) {
      fault = next;
    },
    refusal: (signal) => once(events, 'refused', { signal }),
    stall(during) {
      const done = during();
      stalled = Promise.allSettled([done]);
      return done;
    },
  };
}
