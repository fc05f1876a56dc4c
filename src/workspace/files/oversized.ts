import type { GitObjectStore } from '../git/object-store.ts';
import type { TreeEntry } from '../git/trees.ts';
import { diskPath, sizeOf } from './disk.ts';
import { inTimeSlice } from './time-slice.ts';

/** Text compresses about this well at best, so files that together add more than this many limits cannot fit in one. */
const MAX_COMPRESSION = 8;

export interface SizeCheck {
  root: string;
  /** The files that have changed since they were last read. */
  changed: string[];
  /** All the files that are there now. */
  present: Set<string>;
  /** The trees or commits whose files may have been edited or moved, oldest first. */
  earlier: string[];
  maxBytes: number;
}

/**
 * Returns the changed files that are too large to save, judging by sizes alone. An edited or moved file is saved as a
 * delta, so what counts is how much a file has grown, less the size of the files that are gone.
 */
export async function findOversized(objects: GitObjectStore, check: SizeCheck): Promise<Set<string>> {
  const { root, changed, present, earlier, maxBytes } = check;
  if (maxBytes === Infinity) return new Set();
  const growth = new Map<string, number>();
  for (const path of changed) growth.set(path, await inTimeSlice(() => sizeOf(diskPath(root, path))));
  if (exceeding(growth, maxBytes, 0).size === 0) return new Set();

  const before = new Map<string, TreeEntry>();
  for (const tree of earlier) for (const [path, entry] of await objects.list(tree)) before.set(path, entry);
  let goneBytes = 0;
  for (const [path, entry] of before) {
    const size = growth.get(path);
    if (size !== undefined) growth.set(path, size - (await objects.sizeOf(entry)));
    else if (!present.has(path)) goneBytes += await objects.sizeOf(entry);
  }
  return exceeding(growth, maxBytes, goneBytes);
}

function exceeding(growth: Map<string, number>, maxBytes: number, goneBytes: number): Set<string> {
  const grown = [...growth].filter(([, bytes]) => bytes > 0);
  const isLarge = (bytes: number) => bytes - goneBytes > maxBytes;
  const rest = grown.reduce((total, [, bytes]) => total + (isLarge(bytes) ? 0 : bytes), 0);
  const isTooMuch = rest - goneBytes > MAX_COMPRESSION * maxBytes;
  return new Set(grown.filter(([, bytes]) => isTooMuch || isLarge(bytes)).map(([path]) => path));
}
