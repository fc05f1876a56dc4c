import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readlink } from 'node:fs/promises';
import { childrenOf, diskPath, type Path, statOf } from '../workspace/files/disk.ts';

/**
 * The parts of `.git` that tools install into. The rest is specific to one checkout, and must not be copied to another.
 */
const CACHED_IN_GIT = ['config', 'hooks', 'lfs', 'modules'];

/** A file, link or folder in a Merkle tree. */
export interface MerkleNode {
  /** A hash of the node's type, mode and content, including its descendants. */
  digest: string;
  mode: number;
  /** Set only for a folder. */
  children?: Map<string, MerkleNode>;
}

export const contentDigest = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32);

/** Lists the cacheable names in a folder, sorted. Paths and names are byte strings (latin1). */
export async function cachedNamesIn(root: Path, folder: string): Promise<string[]> {
  const isGit = /(^|\/)\.git$/.test(folder);
  return (await childrenOf(diskPath(root, folder)))
    .filter(({ name, kind }) => kind !== 'special' && (!isGit || CACHED_IN_GIT.includes(name)))
    .map(({ name }) => name)
    .sort();
}

/** Hashes `path` recursively, without following symlinks. Undefined if it does not exist. */
export async function readNode(root: Path, path: string): Promise<MerkleNode | undefined> {
  const at = diskPath(root, path);
  const stats = await statOf(at);
  if (!stats) return undefined;
  const { mode } = stats;
  if (stats.isSymbolicLink()) return { mode, digest: contentDigest([mode, await readlink(at, 'latin1')]) };
  if (!stats.isDirectory()) return { mode, digest: contentDigest([mode, stats.isFile() && (await hashFile(at))]) };

  const children = new Map<string, MerkleNode>();
  for (const name of await cachedNamesIn(root, path)) {
    const child = await readNode(root, childPath(path, name));
    if (child) children.set(name, child);
  }
  return {
    mode,
    children,
    digest: contentDigest([mode, Array.from(children, ([name, { digest }]) => [name, digest])]),
  };
}

export const childPath = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);

async function hashFile(path: Path): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
  return hash.digest('hex');
}
