import { chmod, lstat, mkdir, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import {
  addPermissions,
  diskPath,
  isFolder,
  type Path,
  parentFolders,
  remove,
  statOf,
} from '../workspace/files/disk.ts';
import { cachedNamesIn, childPath, type MerkleNode, readNode } from './digest.ts';

/** One thing that `setup` did to a folder. A new folder is one change, whatever it holds. */
export type Change =
  /** `before` is the digest of what was at the path, if anything was. */
  | { kind: 'write' | 'delete'; path: string; before?: string }
  /** The mode of a folder that was already there. */
  | { kind: 'chmod'; path: string; mode: number };

/** How the files in `root` differ from `before`. A folder's `chmod` comes after the changes inside it. */
export async function changesSince(before: MerkleNode | undefined, root: string, folder = ''): Promise<Change[]> {
  const changes: Change[] = [];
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

/** Whether `root` has what `setup` found at every path that it changed. If not, applying the changes would undo work. */
export async function appliesCleanly(changes: Change[], root: string): Promise<boolean> {
  for (const change of changes) {
    if (!(await hasRealParents(root, change.path))) return false;
    if (change.kind !== 'chmod' && (await readNode(root, change.path))?.digest !== change.before) return false;
  }
  return true;
}

/** Makes the changes in `root`, moving the new files there from `source`. It leaves out those with no folder to go in. */
export async function applyChanges(changes: Change[], source: string, root: string): Promise<void> {
  for (const change of changes) {
    if (!(await hasRealParents(root, change.path))) continue;
    const at = diskPath(root, change.path);
    if (change.kind !== 'chmod') await remove(at);
    else if (await isFolder(at)) await chmod(at, change.mode);
    if (change.kind === 'write') await move(diskPath(source, change.path), at);
  }
}

/** Moves what is now at each written path out of `root`, to the same path in `destination`. */
export async function extractWritten(changes: Change[], root: string, destination: string): Promise<void> {
  for (const { kind, path } of changes) {
    if (kind !== 'write' || !(await hasRealParents(root, path)) || !(await statOf(diskPath(root, path)))) continue;
    await addPermissions(diskPath(root, dirname(path)), 0o700);
    await mkdir(diskPath(destination, dirname(path)), { recursive: true });
    await remove(diskPath(destination, path));
    await move(diskPath(root, path), diskPath(destination, path));
  }
}

/** False if a folder above `path` is missing, or is a link, which could lead out of `root`. */
async function hasRealParents(root: string, path: string): Promise<boolean> {
  for (const folder of ['', ...parentFolders([path])]) if (!(await isFolder(diskPath(root, folder)))) return false;
  return true;
}

/** A folder must be writable to get a new parent, since its `..` entry changes. */
async function move(from: Path, to: Path): Promise<void> {
  const stats = await lstat(from);
  if (stats.isDirectory()) await addPermissions(from, 0o200);
  await rename(from, to);
  if (stats.isDirectory()) await chmod(to, stats.mode);
}
