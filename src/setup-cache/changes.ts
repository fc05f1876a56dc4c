import { chmod, lstat, mkdir, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import {
  addPermissions,
  diskPath,
  hasRealParents,
  isFolder,
  type Path,
  remove,
  statOf,
} from '../workspace/files/disk.ts';
import { cachedNamesIn, childPath, type MerkleNode, readNode } from './digest.ts';

/** One change that `setup` made. A new folder counts as one change, whatever it contains. */
export type SetupChange =
  /** `before` is the digest of what was at the path, if anything was. */
  | { kind: 'write' | 'delete'; path: string; before?: string }
  /** The mode of a folder that was already there. */
  | { kind: 'chmod'; path: string; mode: number };

/** Compares `root` with `before`. A folder's `chmod` is listed after the changes inside it. */
export async function changesSince(before: MerkleNode | undefined, root: string, folder = ''): Promise<SetupChange[]> {
  const changes: SetupChange[] = [];
  const names = new Set(await cachedNamesIn(root, folder));
  for (const [name, { digest }] of before?.children ?? []) {
    if (!names.has(name)) changes.push({ kind: 'delete', path: childPath(folder, name), before: digest });
  }
  for (const name of names) {
    const path = childPath(folder, name);
    const old = before?.children?.get(name);
    const stats = await lstat(diskPath(root, path));
    if (old?.children && stats.isDirectory()) {
      for (const change of await changesSince(old, root, path)) changes.push(change);
      if (stats.mode !== old.mode) changes.push({ kind: 'chmod', path, mode: stats.mode });
    } else if (!old || stats.isDirectory() || (await readNode(root, path))?.digest !== old.digest) {
      changes.push({ kind: 'write', path, before: old?.digest });
    }
  }
  return changes;
}

/** True if every changed path in `root` is as `setup` found it. Otherwise applying the changes would overwrite work. */
export async function appliesCleanly(changes: SetupChange[], root: string): Promise<boolean> {
  for (const change of changes) {
    if (!(await hasRealParents(root, change.path))) return false;
    if (change.kind !== 'chmod' && (await readNode(root, change.path))?.digest !== change.before) return false;
  }
  return true;
}

/** Applies the changes to `root`, moving new files from `source`. Skips a change whose parent folder is missing. */
export async function applyChanges(changes: SetupChange[], source: string, root: string): Promise<void> {
  for (const change of changes) {
    if (!(await hasRealParents(root, change.path))) continue;
    const at = diskPath(root, change.path);
    if (change.kind !== 'chmod') await remove(at);
    else if (await isFolder(at)) await chmod(at, change.mode);
    if (change.kind === 'write') await move(diskPath(source, change.path), at);
  }
}

/** Moves the current content of each written path from `root` to the same path in `destination`. */
export async function extractWritten(changes: SetupChange[], root: string, destination: string): Promise<void> {
  for (const { kind, path } of changes) {
    if (kind !== 'write' || !(await hasRealParents(root, path)) || !(await statOf(diskPath(root, path)))) continue;
    await addPermissions(diskPath(root, dirname(path)), 0o700);
    await mkdir(diskPath(destination, dirname(path)), { recursive: true });
    await remove(diskPath(destination, path));
    await move(diskPath(root, path), diskPath(destination, path));
  }
}

/** A folder must be writable to get a new parent, since its `..` entry changes. */
async function move(from: Path, to: Path): Promise<void> {
  const stats = await lstat(from);
  if (stats.isDirectory()) await addPermissions(from, 0o200);
  await rename(from, to);
  if (stats.isDirectory()) await chmod(to, stats.mode);
}
