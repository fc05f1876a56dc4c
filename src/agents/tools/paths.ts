import { constants } from 'node:fs';
import { type FileHandle, lstat, open, readlink } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { encodingOf } from './encoding.ts';

/** Linux's limit on symlinks in one path. */
const MAX_LINKS = 40;

/** A workspace's path on the host (`root`), and as the agent's commands see it (`shell.root`). */
export interface WorkspaceRoots {
  root: string;
  shell: { root: string };
  /** Is told of each path that is resolved for writing. */
  writeLog?: { add(path: string): void };
}

export interface ResolvedPath {
  /** The path on the host, with no symlink below the workspace's root. It may not exist. */
  real: string;
  /** The path relative to the workspace's root. The root itself is the empty string. */
  relative: string;
  /** Whether the path passes through a `.git`. */
  inGit: boolean;
}

/**
 * Resolves `path` one segment at a time, and throws as soon as it leaves the workspace. `realpath` is not suitable: it
 * fails on a path that does not exist yet, and resolves an absolute symlink on the host rather than in the sandbox.
 *
 * The result stays valid until the next command runs, because no process outlives its command.
 */
export async function resolveInside(roots: WorkspaceRoots, path: string): Promise<ResolvedPath> {
  if (path.includes('\0')) throw new Error('A path cannot hold a NUL byte.');
  const outside = () => new Error('That path leads outside the workspace. Use one relative to its root.');
  const done: string[] = [];
  const pending: string[] = [];
  const follow = (target: string) => {
    const names = namesIn(target);
    if (isAbsolute(target)) {
      if (!namesIn(roots.shell.root).every((name) => name === names.shift())) throw outside();
      done.length = 0;
    }
    pending.unshift(...names);
  };

  let links = 0;
  let inGit = false;
  follow(path);
  for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
    if (name === '..') {
      if (done.pop() === undefined) throw outside();
      continue;
    }
    // Some file systems ignore case.
    inGit ||= name.toLowerCase() === '.git';
    const target = await linkTarget(join(roots.root, ...done, name));
    if (target === undefined) done.push(name);
    else if (++links > MAX_LINKS) throw new Error('That path leads through a loop of links.');
    else follow(target);
  }
  return { real: join(roots.root, ...done), relative: done.join('/'), inGit };
}

export async function resolveForWriting(roots: WorkspaceRoots, path: string): Promise<ResolvedPath> {
  const resolved = await resolveInside(roots, path);
  if (resolved.inGit) throw new Error('Files inside .git cannot be written. Use git commands.');
  roots.writeLog?.add(resolved.relative);
  return resolved;
}

/**
 * Opens a regular file for `use`, and closes it. Refuses a pipe or a device, because opening one can block or have side
 * effects.
 */
export async function withFile<T>(
  { real, relative }: Pick<ResolvedPath, 'real' | 'relative'>,
  flags: number,
  use: (file: FileHandle) => Promise<T>,
): Promise<T> {
  const stats = await lstat(real).catch(() => undefined);
  if (stats?.isDirectory()) throw new Error(`${relative || '.'} is a folder. List its files with glob.`);
  if (stats && !stats.isFile()) throw new Error(`${relative} is not a regular file.`);
  const file = await open(real, flags | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  return use(file).finally(() => file.close());
}

/** The first `maxBytes` of a file, or all of a shorter one. */
export async function readStart(file: FileHandle, maxBytes: number): Promise<Buffer> {
  const length = Math.min(maxBytes, (await file.stat()).size);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, 0);
  return buffer.subarray(0, bytesRead);
}

/**
 * Reads up to `maxBytes` of a file as text. Returns undefined if it is missing, unreadable, not a regular file or
 * outside `root`.
 */
export async function readInside(root: string, relativePath: string, maxBytes: number): Promise<string | undefined> {
  try {
    const path = await resolveInside({ root, shell: { root } }, relativePath);
    const bytes = await withFile(path, constants.O_RDONLY, (file) => readStart(file, maxBytes));
    // `stream` drops a character that the size limit cut in half.
    return new TextDecoder(encodingOf(bytes)).decode(bytes, { stream: true });
  } catch {
    return undefined;
  }
}

function namesIn(path: string): string[] {
  return path.split('/').filter((name) => name !== '' && name !== '.');
}

async function linkTarget(path: string): Promise<string | undefined> {
  try {
    return await readlink(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'EINVAL' || code === 'ENOENT') return undefined;
    throw error;
  }
}
