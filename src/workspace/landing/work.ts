import type { CleanResult } from '../conversion/converter.ts';
import type { SavedState } from '../format.ts';
import type { Change, Edit } from '../git/trees.ts';
import type { WorkArea } from '../work-areas.ts';
import { hasMarkers, isNote } from './conflicts.ts';

/** The job's own changes in a snapshot. `tree` is the start commit's tree with those changes in stored form. */
export interface Work extends CleanResult {
  /** The changes that must not land: those made by `setup`, and conflict notes. */
  excluded: Change[];
  /** The files that still hold the markers of the last rebase. */
  unresolved: string[];
}

export function setupChangeTest(saved: SavedState): (edit: Edit) => boolean {
  const setupChanges = new Map(saved.setupChanges.map(({ path, after }) => [path, after]));
  return ({ path, after }) => setupChanges.get(path) === after;
}

function exclusionTest(saved: SavedState): (edit: Edit) => boolean {
  const isSetupChange = setupChangeTest(saved);
  return (edit) => isSetupChange(edit) || (isNote(edit.path) && saved.conflicts.includes(edit.path));
}

/** The paths that the job has changed since `earlier`, or since its start. */
export async function pathsChanged(area: WorkArea, saved: SavedState, earlier?: SavedState): Promise<string[]> {
  const { objects } = area;
  const between = async (from: string, to: string) => (await objects.changes(from, to)).map(({ path }) => path);
  if (!earlier) return between(saved.start, (await extractWork(area, saved)).tree);

  // After a rebase the trees also differ by the branch's new commits, which are not the job's work.
  const touched = new Set([
    ...(await between(earlier.start, earlier.tree)),
    ...(await between(saved.start, saved.tree)),
  ]);
  const isExcluded = exclusionTest(saved);
  const changes = await objects.changes(earlier.tree, saved.tree);
  return changes.filter((change) => touched.has(change.path) && !isExcluded(change)).map(({ path }) => path);
}

export async function extractWork(area: WorkArea, saved: SavedState): Promise<Work> {
  const { objects, converter } = area;
  const isExcluded = exclusionTest(saved);
  const changes = await objects.changes(saved.start, saved.tree);
  const own = changes.filter((change) => !isExcluded(change));
  const excluded = changes.filter(isExcluded);
  const ownTree = excluded.length > 0 ? await objects.edit(saved.start, own) : saved.tree;
  const refiltered = await refilteredIn(area, saved.start, ownTree);
  const files = [...own, ...refiltered];
  const tree = refiltered.length > 0 ? await objects.edit(ownTree, refiltered) : ownTree;
  const cleaned = await converter.clean(saved.start, tree, files);
  if (saved.conflicts.length === 0) return { ...cleaned, excluded, unresolved: [] };

  // Search every changed file, because markers move when a file is renamed or split. Search both forms, because an
  // encoding can hide markers in the working form, and a filter can hide them in the stored form.
  const contents = await objects.contents([...files, ...excluded.filter(({ path }) => isNote(path))]);
  const stored = await objects.contents(await objects.changes(tree, cleaned.tree));
  const unresolved = [...contents.keys()].filter(
    (path) => hasMarkers(contents.get(path)) || hasMarkers(stored.get(path)),
  );
  return { ...cleaned, excluded, unresolved };
}

/** Returns the unchanged files whose filter differs in `tree`, in the working form that the agent saw. */
async function refilteredIn({ converter }: WorkArea, start: string, tree: string): Promise<Change[]> {
  const files = await converter.refiltered(start, tree);
  const converted = new Map((await converter.smudge(start, start, files)).map(({ path, after }) => [path, after]));
  return files.map(({ path, after }) => ({ path, before: after, after: converted.get(path) ?? after }));
}
