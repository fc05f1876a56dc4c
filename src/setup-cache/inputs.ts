import { realpath } from 'node:fs/promises';
import { ANY, mayOverlap, type Segment } from '../jobs/scope/pattern.ts';
import { scopeLocksOf, writableIn } from '../jobs/scope/scope.ts';
import { childrenOf, decodePath, diskPath, ignoring } from '../workspace/files/disk.ts';
import { childPath, contentDigest, readNode } from './digest.ts';

/**
 * A digest of the names, modes and content of the files that `globs` match, or undefined if they match none.
 * It does not look in the folders in `skipped`.
 */
export async function digestInputs(root: string, globs: string[], skipped: Set<string>): Promise<string | undefined> {
  const isInput = writableIn(globs);
  const patterns = scopeLocksOf(globs).map(({ pattern }) => pattern);
  const mayHoldInputs = (folder: string): boolean => {
    const names = folder.split('/').map((name): Segment => ({ kind: 'name', name }));
    return patterns.some((pattern) => mayOverlap(pattern, [...names, ANY]));
  };

  const digests: string[] = [];
  async function visit(folder: string): Promise<void> {
    for (const { name, kind } of await childrenOf(diskPath(root, folder))) {
      const path = childPath(folder, name);
      if (name === '.git' || kind === 'special') continue;
      if (kind === 'folder') {
        if (!skipped.has(path) && mayHoldInputs(decodePath(path))) await visit(path);
      } else if (isInput(decodePath(path))) {
        const target = kind === 'link' ? await targetDigest(root, path) : undefined;
        digests.push(contentDigest([path, (await readNode(root, path))?.digest, target]));
      }
    }
  }
  await visit('');
  return digests.length > 0 ? contentDigest(digests.sort()) : undefined;
}

/** Returns the digest of a symlink's target, if the target is inside the workspace. */
async function targetDigest(root: string, link: string): Promise<string | undefined> {
  const prefix = `${await realpath(root, 'latin1')}/`;
  const target = await realpath(diskPath(root, link), 'latin1').catch(ignoring('ENOENT', 'ENOTDIR', 'ELOOP', 'EACCES'));
  return target?.startsWith(prefix) ? (await readNode(root, target.slice(prefix.length)))?.digest : undefined;
}
