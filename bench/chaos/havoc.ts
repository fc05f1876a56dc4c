import { setTimeout as sleep } from 'node:timers/promises';
import { Dice } from './dice.ts';
import { type Arena, FAULTS, type Kind } from './faults.ts';
import { within } from './wait.ts';

/** A fault that took effect. One that lies in wait, such as a cut stream, struck at its `to`. */
export interface Struck {
  kind: Kind;
  target: string;
  from: number;
  to: number;
}

const MEAN_GAP_MS = 500;
/** So that faults which are waiting for their chance do not all come at once, after an outage. */
const MOST_AT_ONCE = 16;
/** On a busy machine the faults slow down with the work. Otherwise they would only strike a fleet that stands still. */
const CALLS_FOR_EACH = 2;
const PATIENCE_SECONDS = 180;

/** One fault of each kind, and the rest by their shares, in an order that the seed fixes. */
export function deal(seed: number, count: number, kinds: Kind[]): Kind[] {
  const dice = new Dice(seed, 'deal');
  const pack = kinds.flatMap((kind) => Array<Kind>(FAULTS[kind].share).fill(kind));
  return dice.shuffle(Array.from({ length: count }, (_, i) => kinds[i] ?? dice.pick(pack)));
}

/** Strikes each blow, again until it takes effect. They overlap. */
export async function wreakHavoc(
  arena: Arena,
  seed: number,
  hand: Kind[],
  onStruck: (fault: Struck) => void,
): Promise<void> {
  const pace = new Dice(seed, 'pace');
  const open = new Set<Promise<unknown>>();

  async function strike(kind: Kind, dice: Dice): Promise<Struck | undefined> {
    const from = Date.now();
    const target = await FAULTS[kind].blow(arena, dice);
    return target === undefined ? undefined : { kind, target, from, to: Date.now() };
  }

  for (const [i, kind] of hand.entries()) {
    if (open.size >= MOST_AT_ONCE) await Promise.race(open);
    await sleep(pace.between(0, 2 * MEAN_GAP_MS));
    await within(10, () => arena.provider.spared >= CALLS_FOR_EACH * (i - MOST_AT_ONCE));
    const dice = new Dice(seed, 'blow', i);
    const striking = within(PATIENCE_SECONDS, () => strike(kind, dice), 200).then((fault) => {
      open.delete(striking);
      if (fault) onStruck(fault);
    });
    open.add(striking);
  }
  await Promise.all(open);
}
