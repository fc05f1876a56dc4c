import { parentFolders } from '../files/disk.ts';
import { movedTo } from '../files/git-state.ts';
import type { SavedState } from '../format.ts';
import { type Edit, editOf } from '../git/trees.ts';
import { inWorkingForm } from '../snapshot.ts';
import type { WorkArea } from '../work-areas.ts';
import { addConflictNotes } from './conflict-notes.ts';
import { type Conflict, isNote } from './conflicts.ts';
import { merge } from './merge.ts';
import { extractWork, type Work } from './work.ts';

export interface MergedState {
  saved: SavedState;
  /** The conflicted files and their notes. */
  files: string[];
}

/** Rebases `saved` onto `tip`. `tracked` lists the paths in the agent's index. */
export async function rebase(
  area: WorkArea,
  saved: SavedState,
  tip: string,
  tracked: Set<string>,
): Promise<MergedState> {
  const { objects } = area;
  const work = await extractWork(area, saved);
  if (tip === saved.start) return { saved, files: work.unresolved };

  const merged = await merge(objects, saved.start, work.tree, tip);
  const entries = await objects.list(merged.tree);

  // The changes made by `setup` are applied again, except where the branch has changed the path.
  const folders = parentFolders(entries.keys());
  const isFree = (path: string) =>
    !folders.has(path) && ![...parentFolders([path])].some((folder) => entries.has(folder));
  const kept = work.excluded.filter(({ path, before }) => (entries.get(path) ?? null) === before && isFree(path));

  // Markers inside an LFS pointer or other filtered form would mean nothing, so such a file gets a note and a copy.
  const filtered = merged.conflicts.filter(({ path }) => work.filters.has(path));
  for (const { path } of filtered) entries.delete(path);
  const conflicts = [
    ...merged.conflicts.filter((it) => !filtered.includes(it)),
    ...(await withCopies(area, tip, filtered)),
  ];
  const notes = await addConflictNotes(objects, conflicts, entries, 'The branch');
  const files = new Set([...work.unresolved, ...kept.map(({ path }) => path).filter(isNote), ...notes.files]);
  const stored = await objects.edit(merged.tree, notes.edits);
  const tree = await objects.edit(await asSnapshotTree(area, { saved, work }, tip, stored), kept);

  // New files that the agent had added stay added, or those that are ignored would no longer be saved.
  const changes = await objects.changes(tip, tree);
  const staged = changes.filter(({ path, before }) => before === null && tracked.has(path)).map(editOf);

  // Changes follow a file that the branch renamed. The new path must be allowed even if it is outside the job's scope.
  const earlier = new Set((await objects.changes(saved.start, saved.tree)).map(({ path }) => path));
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
      setupChanges: kept.filter(({ path }) => !isNote(path)).map(editOf),
      conflicts: [...new Set([...files, ...carried])],
      submoduleEdits: saved.submoduleEdits,
    },
  };
}

/** Adds to each conflict a copy of the branch's version, in working form. */
async function withCopies({ converter }: WorkArea, tip: string, conflicts: Conflict[]): Promise<Conflict[]> {
  const versions = conflicts.map(({ path, branch }) => ({ path, after: branch ?? null }));
  const converted = new Map((await converter.smudge(tip, tip, versions)).map(({ path, after }) => [path, after]));
  return conflicts.map((conflict) => ({ ...conflict, copy: converted.get(conflict.path) ?? conflict.branch }));
}

/**
 * Converts the changes in the merged tree `stored` to working form. Files that the merge did not touch keep their
 * bytes.
 */
async function asSnapshotTree(
  area: WorkArea,
  job: { saved: SavedState; work: Work },
  tip: string,
  stored: string,
): Promise<string> {
  const { objects } = area;
  const { saved, work } = job;
  const entriesOf = async (from: string, to: string) =>
    new Map((await objects.changes(from, to)).map(({ path, after }) => [path, after]));
  const [cleaned, onDisk] = [await entriesOf(saved.start, work.tree), await entriesOf(saved.start, saved.tree)];
  const changes = (await objects.changes(tip, stored)).filter(({ path }) => !isNote(path));
  const isAsOnDisk = ({ path, after }: Edit) => onDisk.has(path) && cleaned.get(path) === after;
  const untouched = changes.filter(isAsOnDisk);
  const merged = changes.filter((change) => !isAsOnDisk(change));
  const edits = untouched.map(({ path }) => ({ path, after: onDisk.get(path) ?? null }));
  return objects.edit(await inWorkingForm(area, tip, stored, merged), edits);
}
