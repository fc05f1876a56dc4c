import { constants, lstatSync, mkdirSync, readdirSync, renameSync, type Stats, unlinkSync, utimesSync } from 'node:fs';
import { chmod, open, rm, rmdir, unlink } from 'node:fs/promises';
import { dirname } from 'node:path';
import { inTimeSlice } from './time-slice.ts';

export type Path = string | Buffer;

const GONE = ['ENOENT', 'ENOTDIR'];
/** Freeing the blocks of a larger file, or of a folder, can take long enough to stall the event loop. */
const MAX_SYNC_UNLINK_BYTES = 2 ** 20;

/** Returns a `catch` handler that yields undefined for these error codes and rethrows other errors. */
export function ignoring(...codes: string[]): (error: NodeJS.ErrnoException) => undefined {
  return (error) => {
    if (!codes.includes(error.code ?? '')) throw error;
    return undefined;
  };
}

/** Joins `root` and a repository path, which is a byte string (latin1). */
export function diskPath(root: Path, path: string): Path {
  const rest = path && `/${path}`;
  // Nearly all names are ASCII, and a walk over many files is much quicker without a buffer for each.
  if (typeof root === 'string' && !/[\x80-\xff]/.test(path)) return root + rest;
  return Buffer.concat([Buffer.from(root), Buffer.from(rest, 'latin1')]);
}

/** Decodes a repository path from a byte string to text. */
export function decodePath(path: string): string {
  return Buffer.from(path, 'latin1').toString();
}

/** Encodes text as a byte string. The reverse of `decodePath`. */
export function encodePath(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/** Returns all ancestor folders of `paths`. */
export function parentFolders(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) {
      const folder = path.slice(0, end);
      if (folders.has(folder)) break;
      folders.add(folder);
    }
  }
  return folders;
}

/** True if `path` or one of its ancestor folders is in `paths`. */
export function isWithin(paths: { has(path: string): boolean }, path: string): boolean {
  return paths.has(path) || [...parentFolders([path])].some((folder) => paths.has(folder));
}

/** True if every ancestor of `path` in `root` is a folder. A symlink does not count, since it could lead out of `root`. */
export async function hasRealParents(root: string, path: string): Promise<boolean> {
  for (const folder of ['', ...parentFolders([path])]) if (!(await isFolder(diskPath(root, folder)))) return false;
  return true;
}

export function statOf(path: Path): Promise<Stats | undefined> {
  return inTimeSlice(() => lstatSync(path, { throwIfNoEntry: false })).catch(ignoring(...GONE));
}

/** Zero if the size cannot be read. It is synchronous, because a promise per file costs several times what it does. */
export function sizeOf(path: Path): number {
  try {
    return lstatSync(path).size;
  } catch {
    return 0;
  }
}

/** False for a link to a folder. */
export async function isFolder(path: Path): Promise<boolean> {
  return (await statOf(path))?.isDirectory() ?? false;
}

/** The time since the last change, or zero if nothing is there. */
export async function ageMs(path: string): Promise<number> {
  const stats = await statOf(path);
  return stats ? Math.max(0, Date.now() - stats.mtimeMs) : 0;
}

/** Updates the modification time. Returns false if the path does not exist. */
export async function touch(path: string): Promise<boolean> {
  const now = new Date();
  return (await inTimeSlice(() => utimesSync(path, now, now)).then(() => true, ignoring(...GONE))) ?? false;
}

export async function namesIn(folder: string): Promise<string[]> {
  return (await inTimeSlice(() => readdirSync(folder)).catch(ignoring(...GONE))) ?? [];
}

export interface DirEntry {
  /** A byte string (latin1). */
  name: string;
  kind: 'file' | 'link' | 'folder' | 'special';
}

export async function childrenOf(folder: Path): Promise<DirEntry[]> {
  const list = () => readdirSync(folder, { withFileTypes: true, encoding: 'latin1' });
  const entries = await inTimeSlice(list).catch(ignoring(...GONE));
  return (entries ?? []).map((entry) => ({
    name: entry.name,
    kind: entry.isFile() ? 'file' : entry.isDirectory() ? 'folder' : entry.isSymbolicLink() ? 'link' : 'special',
  }));
}

/**
 * Renames a folder atomically. Returns false if another process removed the source or created the destination first.
 */
export async function tryRename(from: string, to: string): Promise<boolean> {
  await inTimeSlice(() => mkdirSync(dirname(to), { recursive: true, mode: 0o700 }));
  const renaming = inTimeSlice(() => renameSync(from, to));
  return (await renaming.then(() => true, ignoring('ENOENT', 'ENOTEMPTY', 'EEXIST'))) ?? false;
}

/** Adds permission bits. Skips symlinks, because `chmod` would follow them. */
export async function addPermissions(path: Path, bits: number): Promise<void> {
  const stats = await statOf(path);
  if (stats && !stats.isSymbolicLink() && (stats.mode & bits) !== bits) await chmod(path, stats.mode | bits);
}

/** Removes a file or a whole folder, read-only folders included. */
export async function remove(path: Path): Promise<void> {
  const stats = await statOf(path);
  if (!stats) return;
  if (!stats.isDirectory()) {
    const unlinking = stats.size > MAX_SYNC_UNLINK_BYTES ? unlink(path) : inTimeSlice(() => unlinkSync(path));
    return unlinking.catch(ignoring(...GONE));
  }
  if ((stats.mode & 0o700) !== 0o700) await chmod(path, stats.mode | 0o700);
  for (const { name } of await childrenOf(path)) await remove(diskPath(path, name));
  // A process that is still running may have written more files meanwhile.
  await rmdir(path).catch(() => rm(path, { recursive: true, force: true, maxRetries: 3 }));
}

/** Reads a file that an agent may have replaced. Undefined for a symlink, a FIFO or a file over `maxBytes`. */
export async function readRegularFile(path: Path, maxBytes: number): Promise<Buffer | undefined> {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const file = await open(path, flags).catch(ignoring(...GONE, 'ELOOP', 'ENXIO', 'EOPNOTSUPP', 'EACCES'));
  try {
    const stats = await file?.stat();
    return stats?.isFile() && stats.size <= maxBytes ? await file?.readFile() : undefined;
  } finally {
    await file?.close();
  }
}
