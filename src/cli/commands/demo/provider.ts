import { EventEmitter, once } from 'node:events';
import { startSimulator } from '../../../simulator/simulator.ts';
import type { Fault, Simulator } from '../../../simulator/types.ts';
import { replyTo } from './model.ts';

const LATENCY_MS = 300;

/** The simulator, with controls for injecting failures. */
export interface DemoProvider {
  simulator: Simulator;
  /** Resolves once the provider has accepted this many more calls. */
  waitForCalls(calls: number, signal: AbortSignal): Promise<void>;
  /** Fails every call with `fault`. Pass undefined to stop. */
  setFault(fault: Fault | undefined): void;
  /** Resolves when the provider next rejects a call. */
  nextRejection(signal: AbortSignal): Promise<unknown>;
  /** Delays every reply until `during` has settled. */
  stall(during: () => Promise<void>): Promise<void>;
}

export async function startProvider(): Promise<DemoProvider> {
  const events = new EventEmitter();
  let fault: Fault | undefined;
  let stalled: Promise<unknown> | undefined;
  let accepted = 0;

  const simulator = await startSimulator({
    async script(call) {
      await stalled;
      return replyTo(call);
    },
    // The latency varies, so that the jobs do not run in lockstep.
    latencyMs: ({ number }) => LATENCY_MS * (0.5 + (number % 5) / 4),
    fault() {
      if (!fault) accepted++;
      events.emit(fault ? 'rejected' : 'accepted');
      return fault;
    },
  });

  return {
    simulator,
    async waitForCalls(calls, signal) {
      const total = accepted + calls;
      while (accepted < total) await once(events, 'accepted', { signal });
    },
    setFault(next) {
      fault = next;
    },
    nextRejection: (signal) => once(events, 'rejected', { signal }),
    stall(during) {
      const done = during();
      stalled = Promise.allSettled([done]);
      return done;
    },
  };
}
