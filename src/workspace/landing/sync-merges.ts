// The merge commits with which a sync brings the base into a result branch.
import type { GitObjectStore } from '../git/object-store.ts';
import type { Edit } from '../git/trees.ts';
import { type CommitRange, findReverted, rangeArgs } from './message.ts';

const SYNC_TRAILER = 'Sluice-Sync: ';
const RESOLVER_TRAILER = 'Sluice-Resolved-By: ';

export interface SyncMerge {
  id: string;
  /** The branch's tip before the merge. */
  before: string;
  /** The commit of the base. */
  merged: string;
  /** The ids of the jobs whose resolutions it holds. */
  resolvers: string[];
}

export function syncMessage(subject: string, merged: string, resolvers: string[]): string {
  return `${subject}\n\n${SYNC_TRAILER}${merged}\n${resolvers.map((id) => `${RESOLVER_TRAILER}${id}\n`).join('')}`;
}

/** Newest first. */
export async function findSyncMerges(objects: GitObjectStore, range: CommitRange): Promise<SyncMerge[]> {
  const args = ['log', '-z', '--first-parent', '--merges', `--grep=^${SYNC_TRAILER}`, '--format=%H %P%n%B'];
  return (await objects.git.records([...args, ...rangeArgs(range)])).map((record) => {
    const [id = '', before = '', merged = ''] = record.split(/\s/, 3);
    const trailers = record.split('\n').filter((line) => line.startsWith(RESOLVER_TRAILER));
    return { id, before, merged, resolvers: trailers.map((line) => line.slice(RESOLVER_TRAILER.length)) };
  });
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
  for (const { id, before } of merges.toReversed())
    for (const [oldPath, newPath] of await renamesBetween(objects, before, id))
      if (keptPaths.has(oldPath)) keptPaths.add(newPath);

  const entries = await objects.list(merges[0].merged);
  return paths.filter((path) => !keptPaths.has(path)).map((path) => ({ path, after: entries.get(path) ?? null }));
}
