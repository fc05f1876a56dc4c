import { foldersOf } from '../files/disk.ts';
import { movedTo } from '../files/git-state.ts';
import type { Saved } from '../format.ts';
import type { Edit, Store } from '../git/store.ts';
import { hasMarkers, isNote, noteFor } from './conflicts.ts';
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
  const contents = await store.contents(
    merged.conflicts.map(({ path }) => ({ path, after: entries.get(path) ?? null })),
  );

  // What `setup` left is put back, except where the branch now has something else.
  const folders = foldersOf(entries.keys());
  const isFree = (path: string) => !folders.has(path) && ![...foldersOf([path])].some((folder) => entries.has(folder));
  const kept = work.withheld.filter(({ path, before }) => (entries.get(path) ?? null) === before && isFree(path));

  const edits: Edit[] = [...kept];
  const files = new Set([...work.unresolved, ...kept.map(({ path }) => path).filter(isNote)]);
  for (const conflict of merged.conflicts) {
    files.add(conflict.path);
    if (hasMarkers(contents.get(conflict.path))) continue;
    // The branch's version is safe in its history, while the job's would exist nowhere else.
    if (conflict.job) edits.push({ path: conflict.path, after: conflict.job });
    const note = noteFor(conflict);
    edits.push({ path: note.path, after: await store.writeFile(note.content) });
    files.add(note.path);
  }
  const tree = await store.edit(merged.tree, edits);

  // New files that the agent had added stay added, or those that are ignored would no longer be saved.
  const staged = (await store.changes(tip, tree))
    .filter(({ path, before }) => before === null && tracked.has(path))
    .map(({ path, after }) => ({ path, after }));

  return {
    files: [...files],
    saved: {
      start: tip,
      tree,
      emptyFolders: saved.emptyFolders.filter((folder) => !entries.has(folder) && isFree(folder)),
      git: saved.git && movedTo(saved.git, tip, staged),
      residue: kept.filter(({ path }) => !isNote(path)).map(({ path, after }) => ({ path, after })),
      conflicts: [...files],
    },
  };
}
