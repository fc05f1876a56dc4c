import type { Evidence } from '../evidence.ts';

export interface Finding {
  /** What was measured, in words. */
  figure: string;
  /** Empty if the promise was kept. */
  breaches: string[];
}

export type Check<Needs extends keyof Evidence = keyof Evidence> = (evidence: Pick<Evidence, Needs>) => Finding;

/** The texts among these, so that a list of `condition && text` reads as a list of rules. */
export const broken = (...rules: unknown[]): string[] =>
  rules.filter((rule) => typeof rule === 'string' && rule !== '') as string[];

export const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

export const haveSameItems = (a: string[], b: string[]): boolean => a.toSorted().join() === b.toSorted().join();

export function groupBy<Item>(items: Item[], nameOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(nameOf(item), [...(groups.get(nameOf(item)) ?? []), item]);
  return groups;
}
