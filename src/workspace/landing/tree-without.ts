import { parentFolders } from '../files/disk.ts';
import { joinRecords } from '../git/git.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import type { Change, Edit, TreeEntry } from '../git/trees.ts';
import { type Conflict, MOVED_ASIDE } from './conflicts.ts';
import { merge } from './merge.ts';
import { type CommitRange, findReverted, rangeArgs } from './message.ts';
import { adaptationsAsCommit, baseVersions, findSyncMerges } from './sync-merges.ts';

export interface TreeWithout {
  tree: string;
  /** The commits that were on the branch and not yet reverted, newest first. */
  commits: string[];
  /**
   * The paths where later changes could not be merged and were lost. They have their version from before the commit.
   */
  conflicts: string[];
}

/** Builds the tree of the branch's tip with the `unwanted` commits reverted. Their order does not matter. */
export async function treeWithout(
  objects: GitObjectStore,
  range: CommitRange,
  unwanted: string[],
  signal?: AbortSignal,
): Promise<TreeWithout> {
  const { commits, steps } = await findWork(objects, range, unwanted);
  const [entries, changesByCommit] = await Promise.all([objects.list(range.tip), objects.changesOf(steps)]);
  const builder = new TreeBuilder(objects, range.tip, entries);
  const conflicts = new Set<string>();

  for (const [index, commit] of steps.entries()) {
    const changes = changesByCommit[index] ?? [];
    if (changes.every((change) => builder.canReverse(change))) {
      builder.edit(changes.map(({ path, before }) => ({ path, after: before })));
      continue;
    }
    signal?.throwIfAborted();
    const merged = await merge(objects, commit, `${commit}^^{tree}`, await objects.tempCommit(await builder.write()));
    await builder.resetTo(await objects.edit(merged.tree, merged.conflicts.flatMap(earlierVersion)));
    for (const { path } of merged.conflicts) conflicts.add(path.replace(MOVED_ASIDE, ''));
  }
  const fromBase = await baseVersions(objects, range, commits, [...conflicts]);
  builder.edit(fromBase);
  for (const { path } of fromBase) conflicts.delete(path);
  // A path that equals the tip's version was already reverted by someone else, so it has lost nothing.
  const hasLost = (path: string) => builder.entryAt(path) !== (entries.get(path) ?? null);
  return { tree: await builder.write(), commits, conflicts: [...conflicts].filter(hasLost).sort() };
}

/**
 * Returns the `unwanted` commits that have not been reverted, and as `steps` the same with their adaptations to the base.
 * A commit that was squashed is no longer in the branch's history, but its changes are. So its own history is read too.
 */
async function findWork(
  objects: GitObjectStore,
  range: CommitRange,
  unwanted: string[],
): Promise<{ commits: string[]; steps: string[] }> {
  const [history, reverted, syncs] = await Promise.all([
    objects.git.text(['rev-list', '--date-order', '--ignore-missing', '--stdin', ...rangeArgs(range)], {
      input: joinRecords(unwanted, '\n'),
    }),
    findReverted(objects, range),
    findSyncMerges(objects, range),
  ]);
  const removed = new Set(unwanted.filter((commit) => !reverted.has(commit)));
  const adaptations = new Map<string, string | undefined>();
  for (const sync of syncs) adaptations.set(sync.id, await adaptationsAsCommit(objects, sync, removed, reverted));
  const ids = history.split('\n');
  return {
    commits: ids.filter((id) => removed.has(id)),
    steps: ids.flatMap((id) => (removed.has(id) ? id : (adaptations.get(id) ?? []))),
  };
}

function earlierVersion({ path, job }: Conflict): Edit[] {
  const removal = { path, after: null };
  return job ? [removal, { path: path.replace(MOVED_ASIDE, ''), after: job }] : [removal];
}

/** A tree that is edited in memory, because a process for each of thousands of commits would take minutes. */
class TreeBuilder {
  readonly #objects: GitObjectStore;
  readonly #entries: Map<string, TreeEntry>;
  /** Every folder that has existed in the tree. An outdated entry only causes an unnecessary merge. */
  readonly #folders: Set<string>;
  readonly #unwritten = new Map<string, TreeEntry | null>();
  #tree: string;

  constructor(objects: GitObjectStore, tree: string, entries: Map<string, TreeEntry>) {
    this.#objects = objects;
    this.#tree = tree;
    this.#entries = new Map(entries);
    this.#folders = parentFolders(entries.keys());
  }

  entryAt(path: string): TreeEntry | null {
    return this.#entries.get(path) ?? null;
  }

  /** True if the path is unchanged since `change`, and no file or folder blocks restoring its old entry. */
  canReverse({ path, after }: Change): boolean {
    if (this.entryAt(path) !== after) return false;
    if (after) return true;
    return !this.#folders.has(path) && ![...parentFolders([path])].some((folder) => this.#entries.has(folder));
  }

  edit(edits: Edit[]): void {
    this.#record(edits);
    for (const { path, after } of edits) this.#unwritten.set(path, after);
  }

  async resetTo(tree: string): Promise<void> {
    this.#record(await this.#objects.changes(await this.write(), tree));
    this.#tree = tree;
  }

  async write(): Promise<string> {
    const edits = Array.from(this.#unwritten, ([path, after]) => ({ path, after }));
    this.#tree = await this.#objects.edit(this.#tree, edits);
    this.#unwritten.clear();
    return this.#tree;
  }

  #record(edits: readonly Edit[]): void {
    for (const { path, after } of edits) {
      if (after) this.#entries.set(path, after);
      else this.#entries.delete(path);
    }
    for (const folder of parentFolders(edits.map(({ path }) => path))) this.#folders.add(folder);
  }
}
