import { parentFolders } from '../workspace/files/disk.ts';
import type { Change } from '../workspace/git/trees.ts';
import type { History, WorkCommit } from './history.ts';
import type { JobSummary } from './jobs.ts';

/** Work that must stay in one part. No two groups change the same file. */
export interface Group {
  /** The `memberOf` its commits. */
  members: string[];
  /** Its share of the batch's whole change. Never empty. */
  changes: Change[];
}

type Dependent = Pick<JobSummary, 'id' | 'key' | 'dependsOn'>;
type Edge = [from: string, to: string];

/** All the commits of one job have the same member, so a job is never split. */
export const memberOf = ({ jobId, id }: WorkCommit): string => jobId ?? id ?? 'merges';

/** Groups the jobs that touch the same file or depend on each other. The groups are in the order of their first paths. */
export function groupWork({ commits, changes }: Pick<History, 'commits' | 'changes'>, jobs: Dependent[]): Group[] {
  const members = new Set(commits.map(memberOf));
  const sets = new DisjointSets();
  const memberByPath = new Map<string, string>();
  for (const commit of commits) {
    for (const { path } of commit.changes) {
      sets.join(memberOf(commit), memberByPath.get(path));
      memberByPath.set(path, memberOf(commit));
    }
  }
  // A folder that replaces a file cannot be merged without the file's removal, and the other way round.
  for (const [path, member] of memberByPath)
    for (const folder of parentFolders([path])) sets.join(member, memberByPath.get(folder));
  for (const [dependent, dependency] of dependenciesAmong(members, jobs)) sets.join(dependent, dependency);

  const groups = new Map<string, Group>();
  for (const change of changes) {
    const root = sets.rootOf(memberByPath.get(change.path) ?? '');
    if (!groups.has(root)) groups.set(root, { members: [], changes: [] });
    groups.get(root)?.changes.push(change);
  }
  for (const member of members) groups.get(sets.rootOf(member))?.members.push(member);
  return [...groups.values()];
}

/**
 * The edges on any path from one landed job to another. A job that changed nothing passes a dependency on, but one that
 * only plans the others' work, or only summarises it, does not tie them together.
 */
function dependenciesAmong(landed: Set<string>, jobs: Dependent[]): Edge[] {
  const idByKey = new Map(jobs.map(({ id, key }) => [key, id]));
  const edges = jobs.flatMap(({ id, dependsOn }) => dependsOn.map((key): Edge => [id, idByKey.get(key) ?? key]));
  const neededByLanded = reachable(landed, edges);
  const needingLanded = reachable(
    landed,
    edges.map(([from, to]) => [to, from]),
  );
  return edges.filter(([from, to]) => neededByLanded.has(from) && needingLanded.has(to));
}

function reachable(starts: Set<string>, edges: Edge[]): Set<string> {
  const next = new Map(edges.map(([from]) => [from, [] as string[]]));
  for (const [from, to] of edges) next.get(from)?.push(to);
  const found = new Set(starts);
  for (const node of found) for (const to of next.get(node) ?? []) found.add(to);
  return found;
}

class DisjointSets {
  readonly #parents = new Map<string, string>();

  rootOf(item: string): string {
    const path: string[] = [];
    let root = item;
    for (let parent; (parent = this.#parents.get(root)) !== undefined; root = parent) path.push(root);
    for (const visited of path) this.#parents.set(visited, root);
    return root;
  }

  join(one: string, other: string | undefined): void {
    const [from, to] = [this.rootOf(one), this.rootOf(other ?? one)];
    if (from !== to) this.#parents.set(from, to);
  }
}
