import { GitError } from './errors.ts';
import { rootsOf } from './files/git-state.ts';
import { encode, identify, type Saved } from './format.ts';
import type { Store } from './git/store.ts';
import type { Snapshot } from './types.ts';

/** Undefined if it would take more than `maxBytes`. */
export async function packSnapshot(store: Store, saved: Saved, maxBytes?: number): Promise<Snapshot | undefined> {
  // As a child of the start, the files are packed as deltas against their old versions.
  const roots = [{ id: await store.wrap(saved.tree, saved.start) }, ...(saved.git ? rootsOf(saved.git) : [])];
  const pack = await store.pack(roots, [saved.start], maxBytes);
  const data = pack && encode('snapshot', saved, pack);
  return data && data.length <= (maxBytes ?? Infinity) ? { id: identify(saved), data } : undefined;
}

/** A snapshot of files that come from commits, and that no workspace has held. */
export async function composeSnapshot(store: Store, state: Pick<Saved, 'start' | 'tree' | 'git'>): Promise<Snapshot> {
  const { start, tree, git } = state;
  const snapshot = await packSnapshot(store, { start, tree, emptyFolders: [], git, residue: [], conflicts: [] });
  if (!snapshot) throw new GitError('The commits change too much to be taken off at once.');
  return snapshot;
}
