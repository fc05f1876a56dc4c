// The merge commits with which a sync brings the base into a result branch.
import type { GitObjectStore } from '../git/object-store.ts';
import type { Change, Edit } from '../git/trees.ts';
import { merge } from './merge.ts';
import { type CommitRange, findReverted, rangeArgs } from './message.ts';

const SYNC_TRAILER = 'Sluice-Sync: ';
const RESOLVER_TRAILER = 'Sluice-Resolved-By: ';
const ADAPTATION_TRAILER = 'Sluice-Adapted: ';

/** A file that a job changed while it resolved its conflicts in other files, such as a caller that the base has added. */
export interface Adaptation {
  /** The job's last commit. The adaptation is published and reverted with it. */
  commit: string;
  path: string;
}

export interface SyncMerge {
  id: string;
  /** The branch's tip before the merge. */
  before: string;
  /** The commit of the base. */
  merged: string;
  /** The ids of the jobs whose resolutions it holds. */
  resolvers: string[];
  adaptations: Adaptation[];
}

export function syncMessage(subject: string, sync: Omit<SyncMerge, 'id' | 'before'>): string {
  const trailers = [
    SYNC_TRAILER + sync.merged,
    ...sync.resolvers.map((id) => RESOLVER_TRAILER + id),
    ...sync.adaptations.map(
      ({ commit, path }) => `${ADAPTATION_TRAILER}${commit} ${encodeURIComponent(path).replaceAll('%2F', '/')}`,
    ),
  ];
  return `${subject}\n\n${trailers.join('\n')}\n`;
}

/** Newest first. */
export async function findSyncMerges(objects: GitObjectStore, range: CommitRange): Promise<SyncMerge[]> {
  const args = ['log', '-z', '--first-parent', '--merges', `--grep=^${SYNC_TRAILER}`, '--format=%H %P%n%B'];
  return (await objects.git.records([...args, ...rangeArgs(range)])).map((record) => {
    const [id = '', before = '', merged = ''] = record.split(/\s/, 3);
    const valuesOf = (trailer: string) =>
      record.split('\n').flatMap((line) => (line.startsWith(trailer) ? line.slice(trailer.length) : []));
    const adaptations = valuesOf(ADAPTATION_TRAILER).map((value) => {
      const [commit = '', path = ''] = value.split(' ');
      return { commit, path: decodeURIComponent(path) };
    });
    return { id, before, merged, resolvers: valuesOf(RESOLVER_TRAILER), adaptations };
  });
}

/** How a sync's merge differs from the one that git makes by itself. In a `conflicted` file, that one has markers. */
export async function changesByResolvers(
  objects: GitObjectStore,
  { id, before, merged }: SyncMerge,
): Promise<{ changes: readonly Change[]; conflicted: Set<string> }> {
  const mergeBase = await objects.git.text(['merge-base', before, merged]);
  const { tree, conflicts } = await merge(objects, mergeBase, `${merged}^{tree}`, before);
  return { changes: await objects.changes(tree, id), conflicted: new Set(conflicts.map(({ path }) => path)) };
}

/**
 * Makes a temporary commit of the adaptations in `sync` that go with the `removed` commits, so that they can be reversed
 * like one. A file that several jobs adapted stays until the last of them is removed.
 */
export async function adaptationsAsCommit(
  objects: GitObjectStore,
  sync: SyncMerge,
  removed: Set<string>,
  reverted: Set<string>,
): Promise<string | undefined> {
  const paths = new Set(sync.adaptations.filter(({ commit }) => removed.has(commit)).map(({ path }) => path));
  for (const { commit, path } of sync.adaptations)
    if (!removed.has(commit) && !reverted.has(commit)) paths.delete(path);
  if (paths.size === 0) return undefined;
  const { changes, conflicted } = await changesByResolvers(objects, sync);
  const undone = changes
    .filter(({ path }) => paths.has(path) && !conflicted.has(path))
    .map(({ path, before }) => ({ path, after: before }));
  return objects.tempCommit(`${sync.id}^{tree}`, await objects.tempCommit(await objects.edit(sync.id, undone)));
}

/** The old and the new path of each file that was renamed between two commits. */
export async function renamesBetween(objects: GitObjectStore, from: string, to: string): Promise<[string, string][]> {
  const args = ['diff-tree', '-r', '-z', '--find-renames', '--diff-filter=R', '--name-status', from, to];
  const records = (await objects.git.bytes(args)).toString('latin1').matchAll(/R\d+\0([^\0]+)\0([^\0]+)\0/gy);
  return Array.from(records, ([, oldPath = '', newPath = '']) => [oldPath, newPath]);
}

/**
 * Returns the base's version of each of `paths` that only the `removed` commits and syncs have changed. A commit cannot
 * be reversed line by line where a sync has resolved a conflict, but without it such a file is simply the base's.
 */
export async function baseVersions(
  objects: GitObjectStore,
  range: CommitRange,
  removed: string[],
  paths: string[],
): Promise<Edit[]> {
  const merges = paths.length > 0 ? await findSyncMerges(objects, range) : [];
  if (!merges[0]) return [];

  const ignored = new Set([...removed, ...merges.map(({ id }) => id), ...(await findReverted(objects, range))]);
  const args = ['rev-list', '--first-parent', '--parents', '--invert-grep', '--grep=^Sluice-Revert: '];
  const keptPaths = new Set<string>();
  for (const line of (await objects.git.text([...args, ...rangeArgs(range)])).split('\n')) {
    const [id = '', parent] = line.split(' ');
    if (parent && !ignored.has(id)) for (const { path } of await objects.changes(parent, id)) keptPaths.add(path);
  }
  for (const { commit, path } of merges.flatMap(({ adaptations }) => adaptations))
    if (!ignored.has(commit)) keptPaths.add(path);
  for (const { id, before } of merges.toReversed())
    for (const [oldPath, newPath] of await renamesBetween(objects, before, id))
      if (keptPaths.has(oldPath)) keptPaths.add(newPath);

  const entries = await objects.list(merges[0].merged);
  return paths.filter((path) => !keptPaths.has(path)).map((path) => ({ path, after: entries.get(path) ?? null }));
}
