import { GitError } from './errors.ts';
import { decodePath, diskPath, statOf } from './files/disk.ts';
import { rootsOf } from './files/git-state.ts';
import { decode, encode, fromHeader, type SavedState, snapshotId, toHeader } from './format.ts';
import type { GitObjectStore } from './git/object-store.ts';
import type { Edit } from './git/trees.ts';
import { setupChangeTest } from './landing/work.ts';
import type { Snapshot } from './types.ts';
import type { WorkArea } from './work-areas.ts';

const LARGEST_FILES_NAMED = 3;

/** Undefined if it would take more than `maxBytes`. */
export async function packSnapshot(
  objects: GitObjectStore,
  saved: SavedState,
  maxBytes?: number,
): Promise<Snapshot | undefined> {
  // The tree is committed on top of the start commit, so that git packs files as deltas against their old versions.
  const roots = [{ id: await objects.tempCommit(saved.tree, saved.start) }, ...(saved.git ? rootsOf(saved.git) : [])];
  const pack = await objects.pack(roots, [saved.start], maxBytes);
  const data = pack && encode('snapshot', toHeader(saved), pack);
  return data && data.length <= (maxBytes ?? Infinity) ? { id: snapshotId(saved), data } : undefined;
}

/** Builds a snapshot directly from commits, without a workspace. */
export async function composeSnapshot(
  area: WorkArea,
  state: Pick<SavedState, 'start' | 'tree' | 'git'>,
): Promise<Snapshot> {
  const { objects } = area;
  const { start, git } = state;
  const tree = await inWorkingForm(area, start, state.tree, await objects.changes(start, state.tree));
  const snapshot = await packSnapshot(objects, { start, tree, emptyFolders: [], git, setupChanges: [], conflicts: [] });
  if (!snapshot) throw new GitError('The commits are too large to revert together.');
  return snapshot;
}

/** Imports a snapshot's objects. `fetch` must fetch its start commit, which the thin pack depends on. */
export async function unpackSnapshot(
  area: WorkArea,
  snapshot: Snapshot,
  fetch?: (start: string) => Promise<void>,
): Promise<SavedState> {
  const { version, header, pack } = decode('snapshot', snapshot.data);
  await fetch?.(header.start);
  await area.objects.unpack(pack);
  const saved = fromHeader(header);
  return version === 1 && fetch ? migrateUnconverted(area, saved) : saved;
}

/** In format 1 the agent was given files in their stored form, so those that it edited or moved are still in that form. */
async function migrateUnconverted(area: WorkArea, saved: SavedState): Promise<SavedState> {
  const changes = await area.objects.changes(saved.start, saved.tree);
  const replaced = new Set(changes.map(({ before }) => before));
  const isSetupChange = setupChangeTest(saved);
  const stored = changes.filter((change) => (change.before || replaced.has(change.after)) && !isSetupChange(change));
  return { ...saved, tree: await inWorkingForm(area, saved.start, saved.tree, stored) };
}

/**
 * Returns `tree` with `changes` converted from stored form to working form, in which a snapshot holds changed files.
 */
export async function inWorkingForm(
  area: WorkArea,
  start: string,
  tree: string,
  changes: readonly Edit[],
): Promise<string> {
  const converted = await area.converter.smudge(start, tree, changes);
  return converted.length > 0 ? area.objects.edit(tree, [...converted]) : tree;
}

/** Lists the largest changed files in `root` with their sizes, for an error message. */
export async function largestFiles(
  objects: GitObjectStore,
  { start, tree }: SavedState,
  root: string,
): Promise<string[]> {
  const sizes: { path: string; size: number }[] = [];
  for (const { path, after } of await objects.changes(start, tree)) {
    if (after) sizes.push({ path, size: (await statOf(diskPath(root, path)))?.size ?? 0 });
  }
  const largest = sizes.sort((a, b) => b.size - a.size).slice(0, LARGEST_FILES_NAMED);
  return largest.map(({ path, size }) => `${decodePath(path)} (${size} bytes)`);
}
