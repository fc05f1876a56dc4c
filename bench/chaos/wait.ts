import { setTimeout as sleep } from 'node:timers/promises';

/** Probes until it finds something, and gives undefined if the time runs out first. */
export async function within<Found>(
  seconds: number,
  probe: () => Found | false | undefined | Promise<Found | false | undefined>,
  everyMs = 50,
): Promise<Found | undefined> {
  const deadline = performance.now() + seconds * 1000;
  for (;;) {
    const found = await probe();
    if (found) return found;
    if (performance.now() > deadline) return undefined;
    await sleep(everyMs);
  }
}

/** The same, for what the run cannot go on without. */
export async function until<Found>(what: string, probe: Parameters<typeof within<Found>>[1]): Promise<Found> {
  const found = await within(120, probe);
  if (!found) throw new Error(`Waited two minutes for ${what}.`);
  return found;
}

/** Lies in wait for the next thing of some kind to pass by. */
export class Traps<Prey, Bait = undefined> {
  readonly #set = new Set<{ wants: (prey: Prey) => boolean; bait: Bait; spring: (prey?: Prey) => void }>();

  /** Gives what it caught, or undefined if nothing came in time. */
  set(wants: (prey: Prey) => boolean, bait: Bait, seconds = 15): Promise<Prey | undefined> {
    return new Promise((resolve) => {
      const spring = (prey?: Prey): void => {
        clearTimeout(timer);
        this.#set.delete(trap);
        resolve(prey);
      };
      const [trap, timer] = [{ wants, bait, spring }, setTimeout(spring, seconds * 1000)];
      this.#set.add(trap);
    });
  }

  /** Springs the oldest trap that wants it, if any does. */
  pass(prey: Prey): { bait: Bait } | undefined {
    const trap = [...this.#set].find(({ wants }) => wants(prey));
    trap?.spring(prey);
    return trap;
  }
}
