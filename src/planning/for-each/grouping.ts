import { componentsOf, type Graph } from './graph.ts';
import type { Group, Item } from './placeholders.ts';

export interface Grouping {
  /** Each job's items, and the groups that it depends on. They are in the order of their first items. */
  groups: Map<Group, Group[]>;
  largestCycle: Item[];
}

/**
 * Divides items into jobs of up to `size` items. The items of a cycle share a job, even if they are more than that.
 * Each job takes consecutive items of one topological order, so the jobs cannot form a cycle either.
 */
export function groupItems(items: Item[], dependencies: Graph<Item>, size: number): Grouping {
  const positions = new Map(items.map((item, position) => [item, position]));
  const byPosition = (a: Item, b: Item): number => (positions.get(a) ?? 0) - (positions.get(b) ?? 0);
  const usedBy = (group: Item[]): Item[] => group.flatMap((item) => [...(dependencies.get(item) ?? [])]);

  // Items at the same depth do not depend on each other, so grouping by depth keeps the most jobs independent.
  const depths = new Map<Item, number>();
  const components = componentsOf(new Map(items.map((item) => [item, dependencies.get(item) ?? []]))).map((members) => {
    const depth = usedBy(members).reduce((deepest, used) => Math.max(deepest, (depths.get(used) ?? -1) + 1), 0);
    for (const member of members) depths.set(member, depth);
    return { members: members.sort(byPosition) as Group, depth };
  });
  components.sort((a, b) => a.depth - b.depth || byPosition(a.members[0], b.members[0]));

  const groups: Group[] = [];
  for (const { members } of components) {
    const last = groups.at(-1);
    if (last && last.length + members.length <= size) last.push(...members);
    else groups.push([...members]);
  }
  for (const group of groups) group.sort(byPosition);
  const byFirstItem = (a: Group, b: Group): number => byPosition(a[0], b[0]);

  const groupOf = new Map(groups.flatMap((group) => group.map((item) => [item, group] as const)));
  const dependenciesOf = (group: Group): Group[] =>
    [...new Set(usedBy(group).map((item) => groupOf.get(item) ?? group))]
      .filter((other) => other !== group)
      .sort(byFirstItem);
  return {
    groups: new Map(groups.sort(byFirstItem).map((group) => [group, dependenciesOf(group)])),
    largestCycle: components.reduce<Item[]>(
      (largest, { members }) => (members.length > Math.max(1, largest.length) ? members : largest),
      [],
    ),
  };
}
