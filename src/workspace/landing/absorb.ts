import { foldersOf } from '../files/disk.ts';
import type { Saved } from '../format.ts';
import { editOf } from '../git/trees.ts';
import type { WorkArea } from '../work-areas.ts';
import { markConflicts } from './mark.ts';
import { merge } from './merge.ts';
import type { Rebased } from './rebase.ts';
import { isResidueOf, workIn } from './work.ts';

/** What `present` becomes with the changes that `child` has made since `base`, or since its start. */
export async function absorb(area: WorkArea, present: Saved, base: Saved | undefined, child: Saved): Promise<Rebased> {
  const { store } = area;
  const sides = [base?.tree ?? `${child.start}^{tree}`, present.tree, child.tree];
  const [baseTree = '', presentTree = '', childTree = ''] = await inOneForm(area, child.start, sides);
  const isResidue = isResidueOf(child);
  const own = (await store.changes(baseTree, childTree)).filter((change) => !isResidue(change));
  const fork = await store.wrap(baseTree);
  const merged = await merge(store, fork, presentTree, await store.wrap(await store.edit(baseTree, own), fork));
  const entries = await store.list(merged.tree);
  const conflicts = merged.conflicts.map((conflict) => ({ ...conflict, copy: conflict.branch }));
  const marked = await markConflicts(store, conflicts, entries, 'The subagent');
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
  const inherited = (await workIn(area, child)).unresolved.filter((path) => own.some((file) => file.path === path));
  return {
    files: [...new Set([...marked.files, ...inherited])],
    saved: {
      ...present,
      tree,
      emptyFolders: [...new Set([...present.emptyFolders, ...newFolders])].filter(isVacant),
      git: present.git && { ...present.git, staged },
      conflicts: [...new Set([...present.conflicts, ...child.conflicts, ...marked.files])],
      submoduleEdits: present.submoduleEdits ?? child.submoduleEdits,
    },
  };
}

/**
 * A snapshot holds an unchanged file in its stored form and a changed one in its working form, and the two cannot be
 * merged. So each file that any of `trees` has changed gets its working form in all of them.
 */
async function inOneForm({ store, converter }: WorkArea, start: string, trees: string[]): Promise<string[]> {
  if (!(await converter.appliesTo(start))) return trees;
  const changesByTree = await Promise.all(trees.map((tree) => store.changes(start, tree)));
  const originals = new Map(changesByTree.flat().map(({ path, before }) => [path, { path, after: before }]));
  const converted = await converter.smudge(start, start, [...originals.values()]);
  return Promise.all(
    trees.map((tree, i) => {
      const changed = new Set(changesByTree[i]?.map(({ path }) => path));
      return store.edit(
        tree,
        converted.filter(({ path }) => !changed.has(path)),
      );
    }),
  );
}
