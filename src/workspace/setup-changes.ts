// What `setup` writes to paths that git does not ignore is saved in snapshots, and does not land.
import type { SavedState } from './format.ts';
import type { GitObjectStore } from './git/object-store.ts';
import type { Change } from './git/trees.ts';
import { setupChangeTest } from './landing/work.ts';

async function ownChanges(objects: GitObjectStore, saved: SavedState): Promise<Change[]> {
  const isSetupChange = setupChangeTest(saved);
  return (await objects.changes(saved.start, saved.tree)).filter((change) => !isSetupChange(change));
}

/** Whether the job has undone a change that `setup` made, or has rewritten a file that `setup` created. */
export async function overridesSetup(objects: GitObjectStore, saved: SavedState): Promise<boolean> {
  if (saved.setupChanges.length === 0) return false;
  const changes = new Map((await objects.changes(saved.start, saved.tree)).map((change) => [change.path, change]));
  return saved.setupChanges.some(({ path, after }) => {
    const change = changes.get(path);
    return !change || (change.before === null && change.after !== after);
  });
}

export const withoutSetupChanges = async (objects: GitObjectStore, saved: SavedState): Promise<SavedState> => ({
  ...saved,
  tree: await objects.edit(saved.start, await ownChanges(objects, saved)),
});

/** Puts the job's own changes on what a new run of `setup` has left. A file that `setup` creates stays as it left it. */
export async function withNewSetupChanges(
  objects: GitObjectStore,
  saved: SavedState,
  afterSetup: SavedState,
): Promise<SavedState> {
  const setupPaths = new Set(saved.setupChanges.map(({ path }) => path));
  const own = (await ownChanges(objects, saved)).filter(({ path, before }) => before !== null || !setupPaths.has(path));
  return { ...saved, tree: await objects.edit(afterSetup.tree, own), emptyFolders: afterSetup.emptyFolders };
}
