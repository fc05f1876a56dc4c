import type { Store } from '../git/store.ts';
import type { Edit, Entry } from '../git/trees.ts';
import { copyPathFor, hasMarkers, noteFor } from './conflicts.ts';
import type { Merged } from './merge.ts';

export interface Marked {
  edits: Edit[];
  /** The files to settle, with their notes. */
  files: string[];
}

/**
 * Gives a note to each conflict that git could not put markers in. `entries` lists the merged tree. The job's version
 * takes the file's place; the other is left to the branch's history or, if it has none, is copied beside the note.
 */
export async function markConflicts(
  store: Store,
  { conflicts }: Merged,
  entries: Map<string, Entry>,
  otherSide: 'in-history' | 'copied',
): Promise<Marked> {
  const contents = await store.contents(conflicts.map(({ path }) => ({ path, after: entries.get(path) ?? null })));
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
    const copy = otherSide === 'copied' ? copyPathFor(conflict.path) : undefined;
    const note = noteFor(conflict, copy);
    add(note.path, await store.writeFile(note.content));
    if (copy && conflict.branch) add(copy, conflict.branch);
  }
  return { edits, files };
}
