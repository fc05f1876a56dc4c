import type { GitObjectStore } from '../git/object-store.ts';
import type { Edit, TreeEntry } from '../git/trees.ts';
import { type Conflict, copyPathFor, hasMarkers, noteFor, type OtherSide } from './conflicts.ts';

export interface ConflictNotes {
  edits: Edit[];
  /** The conflicted files and their notes. */
  files: string[];
}

/**
 * Adds a note for each conflict in which git could not write markers. `entries` lists the merged tree. The path gets
 * the job's version. The other version stays in the branch's history, or is copied next to the note.
 */
export async function addConflictNotes(
  objects: GitObjectStore,
  conflicts: Conflict[],
  entries: Map<string, TreeEntry>,
  otherSide: OtherSide,
): Promise<ConflictNotes> {
  const contents = await objects.contents(conflicts.map(({ path }) => ({ path, after: entries.get(path) ?? null })));
  const edits: Edit[] = [];
  const files: string[] = [];
  const add = (path: string, after: TreeEntry) => {
    edits.push({ path, after });
    files.push(path);
  };
  for (const conflict of conflicts) {
    files.push(conflict.path);
    if (hasMarkers(contents.get(conflict.path))) continue;
    if (conflict.job) edits.push({ path: conflict.path, after: conflict.job });
    const note = noteFor(conflict, otherSide);
    add(note.path, await objects.writeFile(note.content));
    if (conflict.copy) add(copyPathFor(conflict.path), conflict.copy);
  }
  return { edits, files };
}
