import { foldersOf } from '../files/disk.ts';
import { movedTo } from '../files/git-state.ts';
import type { Saved } from '../format.ts';
import type { Store } from '../git/store.ts';
import { editOf } from '../git/trees.ts';
import { isNote } from './conflicts.ts';
import { markConflicts } from './mark.ts';
import { merge } from './merge.ts';
import { workIn } from './work.ts';

export interface Rebased {
  saved: Saved;
  /** The files to settle, with their notes. */
  files: string[];
}

/** What `saved` would be had the work started at `tip`. `tracked` holds the paths in the agent's index. */
export async function rebase(store: Store, saved: Saved, tip: string, tracked: Set<string>): Promise<Rebased> {
  const work = await workIn(store, saved);
  if (tip === saved.start) return { saved, files: work.unresolved };

  const merged = await merge(store, saved.start, work.tree, tip);
  const entries = await store.list(merged.tree);

  // What `setup` left is put back, except where the branch now has something else.
  const folders = foldersOf(entries.keys());
  const isFree = (path: string) => !folders.has(path) && ![...foldersOf([path])].some((folder) => entries.has(folder));
  const kept = work.withheld.filter(({ path, before }) => (entries.get(path) ?? null) === before && isFree(path));

  const marked = await markConflicts(store, merged, entries, 'in-history');
  const files = new Set([...work.unresolved, ...kept.map(({ path }) => path).filter(isNote), ...marked.files]);
  const tree = await store.edit(merged.tree, [...kept, ...marked.edits]);

  // New files that the agent had added stay added, or those that are ignored would no longer be saved.
  const changes = await store.changes(tip, tree);
  const staged = changes.filter(({ path, before }) => before === null && tracked.has(path)).map(editOf);

  // Work follows a file that the branch renamed, perhaps to where the job's scope would have it undone.
  const earlier = new Set((await store.changes(saved.start, saved.tree)).map(({ path }) => path));
  const carried = changes
    .map(({ path }) => path)
    .filter((path) => !earlier.has(path) || saved.conflicts.includes(path));

  return {
    files: [...files],
    saved: {
      start: tip,
      tree,
      emptyFolders: saved.emptyFolders.filter((folder) => !entries.has(folder) && isFree(folder)),
      git: saved.git && movedTo(saved.git, tip, staged),
      residue: kept.filter(({ path }) => !isNote(path)).map(editOf),
      conflicts: [...new Set([...files, ...carried])],
    },
  };
}
