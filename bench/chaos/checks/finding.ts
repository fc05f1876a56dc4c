import type { Evidence } from '../evidence.ts';

export interface Finding {
  /** A description of what was measured. */
  summary: string;
  /** Empty if the invariant held. */
  violations: string[];
}

export type Check<Fields extends keyof Evidence = keyof Evidence> = (evidence: Pick<Evidence, Fields>) => Finding;

/** Keeps only the strings, so that rules can be listed as `condition && message`. */
export const violationsOf = (...rules: unknown[]): string[] =>
  rules.filter((rule) => typeof rule === 'string' && rule !== '') as string[];

export const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

export const haveSameItems = (a: string[], b: string[]): boolean => a.toSorted().join() === b.toSorted().join();

export function groupBy<Item>(items: Item[], nameOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(nameOf(item), [...(groups.get(nameOf(item)) ?? []), item]);
  return groups;
}
