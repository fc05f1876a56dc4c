import { groupBy } from '../jobs/collections.ts';

export interface Difference<T> {
  removed: T[];
  added: T[];
}

/** Pairs items that have equal keys, one to one and in order, and returns the pairs and the items left over. */
export function pairBy<T>(
  { removed, added }: Difference<T>,
  keyOf: (item: T) => string,
): Difference<T> & { pairs: [T, T][] } {
  const available = groupBy(added.toReversed(), keyOf);
  const pairs: [T, T][] = [];
  const unpaired: T[] = [];
  for (const item of removed) {
    const partner = available.get(keyOf(item))?.pop();
    if (partner === undefined) unpaired.push(item);
    else pairs.push([item, partner]);
  }
  const taken = new Set(pairs.map(([, partner]) => partner));
  return { pairs, removed: unpaired, added: added.filter((item) => !taken.has(item)) };
}
