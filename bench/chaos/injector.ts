import { setTimeout as sleep } from 'node:timers/promises';
import { FAULTS, type FaultContext, type Kind } from './faults.ts';
import { SeededRandom } from './random.ts';
import { within } from './wait.ts';

/** A fault that took effect. One that waits for a trigger, such as a cut stream, happened at `to`. */
export interface InjectedFault {
  kind: Kind;
  target: string;
  from: number;
  to: number;
}

/** These strings are hashed with the seed. Changing one changes the faults of every seed, including recorded runs. */
const RANDOM_STREAMS = { plan: 'deal', delay: 'pace', fault: 'blow' };
const MEAN_GAP_MS = 500;
/** Limits the pending faults, so that they do not all fire together after an outage. */
const MAX_PENDING = 16;
/** Successful calls per fault. This slows the faults on a busy machine, where they would otherwise stall the fleet. */
const CALLS_PER_FAULT = 2;
const TIMEOUT_SECONDS = 180;

/** Picks one fault of each kind and the rest by their shares, in an order that the seed fixes. */
export function planFaults(seed: number, count: number, kinds: Kind[]): Kind[] {
  const random = new SeededRandom(seed, RANDOM_STREAMS.plan);
  const weighted = kinds.flatMap((kind) => Array<Kind>(FAULTS[kind].share).fill(kind));
  return random.shuffle(Array.from({ length: count }, (_, i) => kinds[i] ?? random.pick(weighted)));
}

/** Injects the planned faults, retrying each until it takes effect. Faults may overlap. */
export async function injectFaults(
  context: FaultContext,
  seed: number,
  plan: Kind[],
  onInjected: (fault: InjectedFault) => void,
): Promise<void> {
  const pace = new SeededRandom(seed, RANDOM_STREAMS.delay);
  const pending = new Set<Promise<unknown>>();

  async function tryInject(kind: Kind, random: SeededRandom): Promise<InjectedFault | undefined> {
    const from = Date.now();
    const target = await FAULTS[kind].inject(context, random);
    return target === undefined ? undefined : { kind, target, from, to: Date.now() };
  }

  for (const [i, kind] of plan.entries()) {
    if (pending.size >= MAX_PENDING) await Promise.race(pending);
    await sleep(pace.between(0, 2 * MEAN_GAP_MS));
    await within(10, () => context.provider.faultFreeCalls >= CALLS_PER_FAULT * (i - MAX_PENDING));
    const random = new SeededRandom(seed, RANDOM_STREAMS.fault, i);
    const injection = within(TIMEOUT_SECONDS, () => tryInject(kind, random), 200).then((fault) => {
      pending.delete(injection);
      if (fault) onInjected(fault);
    });
    pending.add(injection);
  }
  await Promise.all(pending);
}
