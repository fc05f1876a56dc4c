import type { GitObjectStore } from '../git/object-store.ts';
import type { Edit, Entry } from '../git/trees.ts';
import { type Conflict, copyPathFor, hasMarkers, noteFor, type OtherSide } from './conflicts.ts';

export interface ConflictNotes {
  edits: Edit[];
  /** The files to settle, with their notes. */
  files: string[];
}

/**
 * Gives a note to each conflict that git could not put markers in. `entries` lists the merged tree. The job's version
 * takes the file's place; the other is left to the branch's history, or is copied beside the note.
 */
export async function addConflictNotes(
  objects: GitObjectStore,
  conflicts: Conflict[],
  entries: Map<string, Entry>,
  otherSide: OtherSide,
): Promise<ConflictNotes> {
  const contents = await objects.contents(conflicts.map(({ path }) => ({ path, after: entries.get(path) ?? null })));
  const edits: Edit[] = [];
  const files: string[] = [];
  const add = (path: string, after: Entry) => {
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
