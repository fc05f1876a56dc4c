import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `probe` returns a value. Returns undefined on timeout. */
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

/** Like `within`, but throws after two minutes. */
export async function until<Found>(what: string, probe: Parameters<typeof within<Found>>[1]): Promise<Found> {
  const found = await within(120, probe);
  if (!found) throw new Error(`Waited two minutes for ${what}.`);
  return found;
}

/** One-shot interceptors, each of which waits for the next item that matches its predicate. */
export class Interceptors<Item, Payload = undefined> {
  readonly #pending = new Set<{ matches: (item: Item) => boolean; payload: Payload; fire: (item?: Item) => void }>();

  /** Resolves with the next matching item, or with undefined on timeout. */
  next(matches: (item: Item) => boolean, payload: Payload, seconds = 15): Promise<Item | undefined> {
    return new Promise((resolve) => {
      const fire = (item?: Item): void => {
        clearTimeout(timer);
        this.#pending.delete(interceptor);
        resolve(item);
      };
      const [interceptor, timer] = [{ matches, payload, fire }, setTimeout(fire, seconds * 1000)];
      this.#pending.add(interceptor);
    });
  }

  /** Fires the oldest interceptor that matches the item, if any, and returns its payload. */
  offer(item: Item): { payload: Payload } | undefined {
    const interceptor = [...this.#pending].find(({ matches }) => matches(item));
    interceptor?.fire(item);
    return interceptor;
  }
}
