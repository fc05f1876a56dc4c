import { foldersOf } from '../files/disk.ts';
import type { Saved } from '../format.ts';
import type { Store } from '../git/store.ts';
import { editOf } from '../git/trees.ts';
import { markConflicts } from './mark.ts';
import { merge } from './merge.ts';
import type { Rebased } from './rebase.ts';
import { isResidueOf, workIn } from './work.ts';

/** What `present` becomes with the changes that `child` has made since `base`, or since its start. */
export async function absorb(store: Store, present: Saved, base: Saved | undefined, child: Saved): Promise<Rebased> {
  const baseTree = base?.tree ?? `${child.start}^{tree}`;
  const isResidue = isResidueOf(child);
  const own = (await store.changes(baseTree, child.tree)).filter((change) => !isResidue(change));
  const fork = await store.wrap(baseTree);
  const merged = await merge(store, fork, present.tree, await store.wrap(await store.edit(baseTree, own), fork));
  const entries = await store.list(merged.tree);
  const marked = await markConflicts(store, merged, entries, 'copied');
  const tree = await store.edit(merged.tree, marked.edits);

  // New files that the child had added stay added, or those that are ignored would no longer be saved.
  const addedByChild = new Set(child.git?.staged.filter(({ after }) => after).map(({ path }) => path));
  const added = (await store.changes(present.tree, tree)).filter(
    ({ path, before }) => !before && addedByChild.has(path),
  );
  const staged = [
    ...(present.git?.staged ?? []).filter(({ path }) => !added.some((file) => file.path === path)),
    ...added.map(editOf),
  ];

  const folders = foldersOf(entries.keys());
  const isVacant = (folder: string) =>
    !folders.has(folder) && ![folder, ...foldersOf([folder])].some((path) => entries.has(path));
  const newFolders = child.emptyFolders.filter((folder) => !base?.emptyFolders.includes(folder));

  // A child may have left conflicts of its own unsettled.
  const inherited = (await workIn(store, child)).unresolved.filter((path) => own.some((file) => file.path === path));
  return {
    files: [...new Set([...marked.files, ...inherited])],
    saved: {
      ...present,
      tree,
      emptyFolders: [...new Set([...present.emptyFolders, ...newFolders])].filter(isVacant),
      git: present.git && { ...present.git, staged },
      conflicts: [...new Set([...present.conflicts, ...child.conflicts, ...marked.files])],
    },
  };
}
