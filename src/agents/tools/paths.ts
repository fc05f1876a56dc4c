import { constants } from 'node:fs';
import { type FileHandle, lstat, open, readlink } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { encodingOf } from './encoding.ts';

/** As many links as Linux follows in one path. */
const MAX_LINKS = 40;

/** A workspace's folder, and the name that the agent knows it by. */
export interface WorkspaceRoots {
  root: string;
  shell: { root: string };
}

export interface ResolvedPath {
  /** The path on this machine. No part of it below the workspace is a link. It may not exist. */
  real: string;
  /** The same from the workspace's root, which is the empty string. */
  relative: string;
  /** Whether the way there led through a `.git`. */
  inGit: boolean;
}

/**
 * Follows `path` one name at a time, and throws as soon as it leaves the workspace. `realpath` would not do: it fails on
 * what does not exist yet, and reads an absolute link as the host sees it, not as the command that made it did.
 *
 * The answer holds for as long as no command runs, and no process outlives its command.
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
  return resolved;
}

/** Lends a regular file to `use`. A pipe or a device is refused unopened, since opening one can block or act. */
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

/** A file's text, cut to `maxBytes`. Undefined if it is missing, unreadable, no regular file or a link out of `root`. */
export async function readInside(root: string, relativePath: string, maxBytes: number): Promise<string | undefined> {
  try {
    const path = await resolveInside({ root, shell: { root } }, relativePath);
    const bytes = await withFile(path, constants.O_RDONLY, (file) => readStart(file, maxBytes));
    // Streaming leaves out a character that the cut split.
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
