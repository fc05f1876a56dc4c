import { isWithin, parentFolders } from '../files/disk.ts';
import type { SavedState } from '../format.ts';
import { editOf } from '../git/trees.ts';
import type { WorkArea } from '../work-areas.ts';
import { addConflictNotes } from './conflict-notes.ts';
import { merge } from './merge.ts';
import type { MergedState } from './rebase.ts';
import { extractWork, setupChangeTest } from './work.ts';

/** Merges into `parent` the changes that `child` made since `base`, or since its start commit. */
export async function mergeChild(
  area: WorkArea,
  parent: SavedState,
  base: SavedState | undefined,
  child: SavedState,
): Promise<MergedState> {
  const { objects } = area;
  const sides = [base?.tree ?? `${child.start}^{tree}`, parent.tree, child.tree];
  const [baseTree = '', presentTree = '', childTree = ''] = await inCommonForm(area, child.start, sides);
  const isSetupChange = setupChangeTest(child);
  const own = (await objects.changes(baseTree, childTree)).filter((change) => !isSetupChange(change));
  const fork = await objects.tempCommit(baseTree);
  const merged = await merge(
    objects,
    fork,
    presentTree,
    await objects.tempCommit(await objects.edit(baseTree, own), fork),
  );
  const entries = await objects.list(merged.tree);
  const conflicts = merged.conflicts.map((conflict) => ({ ...conflict, copy: conflict.branch }));
  const notes = await addConflictNotes(objects, conflicts, entries, 'The subagent');
  const tree = await objects.edit(merged.tree, notes.edits);

  // New files that the child had added stay added, or those that are ignored would no longer be saved.
  const addedByChild = new Set(child.git?.staged.filter(({ after }) => after).map(({ path }) => path));
  const added = (await objects.changes(parent.tree, tree)).filter(
    ({ path, before }) => !before && addedByChild.has(path),
  );
  const staged = [
    ...(parent.git?.staged ?? []).filter(({ path }) => !added.some((file) => file.path === path)),
    ...added.map(editOf),
  ];

  const folders = parentFolders(entries.keys());
  const isVacant = (folder: string) => !folders.has(folder) && !isWithin(entries, folder);
  const newFolders = child.emptyFolders.filter((folder) => !base?.emptyFolders.includes(folder));

  // The child may have unresolved conflicts of its own.
  const inherited = (await extractWork(area, child)).unresolved.filter((path) =>
    own.some((file) => file.path === path),
  );
  return {
    files: [...new Set([...notes.files, ...inherited])],
    saved: {
      ...parent,
      tree,
      emptyFolders: [...new Set([...parent.emptyFolders, ...newFolders])].filter(isVacant),
      git: parent.git && { ...parent.git, staged },
      conflicts: [...new Set([...parent.conflicts, ...child.conflicts, ...notes.files])],
      submoduleEdits: parent.submoduleEdits ?? child.submoduleEdits,
    },
  };
}

/**
 * Converts each file that any of `trees` changed to working form in all of them. A snapshot holds unchanged files in
 * stored form and changed files in working form, and the two forms cannot be merged.
 */
async function inCommonForm({ objects, converter }: WorkArea, start: string, trees: string[]): Promise<string[]> {
  if (!(await converter.appliesTo(start))) return trees;
  const changesByTree = await Promise.all(trees.map((tree) => objects.changes(start, tree)));
  const originals = new Map(changesByTree.flat().map(({ path, before }) => [path, { path, after: before }]));
  const converted = await converter.smudge(start, start, [...originals.values()]);
  return Promise.all(
    trees.map((tree, i) => {
      const changed = new Set(changesByTree[i]?.map(({ path }) => path));
      return objects.edit(
        tree,
        converted.filter(({ path }) => !changed.has(path)),
      );
    }),
  );
}
