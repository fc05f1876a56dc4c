import { GitError } from './errors.ts';
import { locate, readable, statOf } from './files/disk.ts';
import { rootsOf } from './files/git-state.ts';
import { encode, identify, type Saved } from './format.ts';
import type { Store } from './git/store.ts';
import type { Snapshot } from './types.ts';

const LARGEST_FILES_NAMED = 3;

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

/** The changed files in `root` that do most to make a snapshot too large, with their sizes. */
export async function largestFiles(store: Store, { start, tree }: Saved, root: string): Promise<string[]> {
  const sizes: { path: string; size: number }[] = [];
  for (const { path, after } of await store.changes(start, tree)) {
    if (after) sizes.push({ path, size: (await statOf(locate(root, path)))?.size ?? 0 });
  }
  const largest = sizes.sort((a, b) => b.size - a.size).slice(0, LARGEST_FILES_NAMED);
  return largest.map(({ path, size }) => `${readable(path)} (${size} bytes)`);
}
