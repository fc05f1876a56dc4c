import { GitError } from './errors.ts';
import { locate, readable, statOf } from './files/disk.ts';
import { rootsOf } from './files/git-state.ts';
import { decode, encode, identify, type Saved } from './format.ts';
import type { GitObjectStore } from './git/object-store.ts';
import type { Edit } from './git/trees.ts';
import { isResidueOf } from './landing/work.ts';
import type { Snapshot } from './types.ts';
import type { WorkArea } from './work-areas.ts';

const LARGEST_FILES_NAMED = 3;

/** Undefined if it would take more than `maxBytes`. */
export async function packSnapshot(
  store: GitObjectStore,
  saved: Saved,
  maxBytes?: number,
): Promise<Snapshot | undefined> {
  // As a child of the start, the files are packed as deltas against their old versions.
  const roots = [{ id: await store.wrap(saved.tree, saved.start) }, ...(saved.git ? rootsOf(saved.git) : [])];
  const pack = await store.pack(roots, [saved.start], maxBytes);
  const data = pack && encode('snapshot', saved, pack);
  return data && data.length <= (maxBytes ?? Infinity) ? { id: identify(saved), data } : undefined;
}

/** A snapshot of files that come from commits, and that no workspace has held. */
export async function composeSnapshot(area: WorkArea, state: Pick<Saved, 'start' | 'tree' | 'git'>): Promise<Snapshot> {
  const { store } = area;
  const { start, git } = state;
  const tree = await inWorkingForm(area, start, state.tree, await store.changes(start, state.tree));
  const snapshot = await packSnapshot(store, { start, tree, emptyFolders: [], git, residue: [], conflicts: [] });
  if (!snapshot) throw new GitError('The commits change too much to be taken off at once.');
  return snapshot;
}

/** Brings a snapshot's objects into the store. `fetch` must first bring the commit that it started from. */
export async function unpackSnapshot(
  area: WorkArea,
  snapshot: Snapshot,
  fetch?: (start: string) => Promise<void>,
): Promise<Saved> {
  const { version, header, pack } = decode('snapshot', snapshot.data);
  await fetch?.(header.start);
  await area.store.unpack(pack);
  return version === 1 && fetch ? migrateUnconverted(area, header) : header;
}

/** In format 1 the agent was given files in their stored form, so those that it edited or moved are still in that form. */
async function migrateUnconverted(area: WorkArea, saved: Saved): Promise<Saved> {
  const changes = await area.store.changes(saved.start, saved.tree);
  const replaced = new Set(changes.map(({ before }) => before));
  const isResidue = isResidueOf(saved);
  const stored = changes.filter((change) => (change.before || replaced.has(change.after)) && !isResidue(change));
  return { ...saved, tree: await inWorkingForm(area, saved.start, saved.tree, stored) };
}

/** `tree` with `changes`, which are in their stored form, converted as a snapshot holds changed files. */
export async function inWorkingForm(
  area: WorkArea,
  start: string,
  tree: string,
  changes: readonly Edit[],
): Promise<string> {
  const converted = await area.converter.smudge(start, tree, changes);
  return converted.length > 0 ? area.store.edit(tree, [...converted]) : tree;
}

/** The changed files in `root` that do most to make a snapshot too large, with their sizes. */
export async function largestFiles(store: GitObjectStore, { start, tree }: Saved, root: string): Promise<string[]> {
  const sizes: { path: string; size: number }[] = [];
  for (const { path, after } of await store.changes(start, tree)) {
    if (after) sizes.push({ path, size: (await statOf(locate(root, path)))?.size ?? 0 });
  }
  const largest = sizes.sort((a, b) => b.size - a.size).slice(0, LARGEST_FILES_NAMED);
  return largest.map(({ path, size }) => `${readable(path)} (${size} bytes)`);
}
