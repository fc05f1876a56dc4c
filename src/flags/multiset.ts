/** Items grouped by a key, from which each can be taken once. */
export class Multiset<T> {
  readonly #groups = new Map<string, T[]>();

  constructor(items: T[], keyOf: (item: T) => string) {
    for (const item of items.toReversed()) {
      const key = keyOf(item);
      const group = this.#groups.get(key);
      if (group) group.push(item);
      else this.#groups.set(key, [item]);
    }
  }

  /** Removes and returns the first item that has this key. */
  take(key: string): T | undefined {
    return this.#groups.get(key)?.pop();
  }
}

export interface Difference<T> {
  removed: T[];
  added: T[];
}

/** Pairs items that have equal keys, one to one and in order, and returns the pairs and the items left over. */
export function pairBy<T>(
  { removed, added }: Difference<T>,
  keyOf: (item: T) => string,
): Difference<T> & { pairs: [T, T][] } {
  const available = new Multiset(added, keyOf);
  const pairs: [T, T][] = [];
  const unpaired: T[] = [];
  for (const item of removed) {
    const partner = available.take(keyOf(item));
    if (partner === undefined) unpaired.push(item);
    else pairs.push([item, partner]);
  }
  const taken = new Set(pairs.map(([, partner]) => partner));
  return { pairs, removed: unpaired, added: added.filter((item) => !taken.has(item)) };
}
