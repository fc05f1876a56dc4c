/** A directed graph, as the nodes that each node depends on. A node that is not a key depends on nothing. */
export type Graph<Node> = ReadonlyMap<Node, Iterable<Node>>;

/**
 * Returns the strongly connected components, each after all those that it depends on. This is Tarjan's algorithm with
 * an explicit stack, because a long chain of imports would overflow the call stack.
 */
export function componentsOf<Node>(graph: Graph<Node>): Node[][] {
  const components: Node[][] = [];
  /** The visited nodes that have no component yet. */
  const open: Node[] = [];
  /** Each visited node's index in `open`, or infinity once it has a component. */
  const indexOf = new Map<Node, number>();
  const path: { index: number; lowLink: number; edges: Iterator<Node> }[] = [];

  function enter(node: Node): void {
    const index = open.push(node) - 1;
    indexOf.set(node, index);
    path.push({ index, lowLink: index, edges: (graph.get(node) ?? [])[Symbol.iterator]() });
  }

  for (const root of graph.keys()) {
    if (!indexOf.has(root)) enter(root);
    for (let step = path.at(-1); step; step = path.at(-1)) {
      const edge = step.edges.next();
      if (!edge.done) {
        const index = indexOf.get(edge.value);
        if (index === undefined) enter(edge.value);
        else step.lowLink = Math.min(step.lowLink, index);
        continue;
      }
      path.pop();
      const parent = path.at(-1);
      if (parent) parent.lowLink = Math.min(parent.lowLink, step.lowLink);
      if (step.lowLink < step.index) continue;
      const component = open.splice(step.index);
      for (const node of component) indexOf.set(node, Infinity);
      components.push(component);
    }
  }
  return components;
}
