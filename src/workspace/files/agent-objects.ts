import { copyFile, link, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { SnapshotTooLarge } from '../errors.ts';
import { GitObjectStore, type Root, revisions } from '../git/object-store.ts';
import { childrenOf } from './disk.ts';

export interface ImportLimits {
  /** A commit that the destination already has. */
  start: string;
  maxBytes: number;
  isForbidden: (path: string) => boolean;
}

/**
 * Imports the objects reachable from `roots` from the agent's object folder. Returns false, importing nothing, if a
 * commit writes a forbidden path. The objects are sent as a pack, so git hashes them again and detects corruption.
 */
export async function importObjects(
  objects: GitObjectStore,
  from: string,
  roots: Root[],
  limits: ImportLimits,
): Promise<boolean> {
  if (roots.length === 0) return true;
  const { start, maxBytes, isForbidden } = limits;
  const { git, format, alternate } = objects;
  const known = alternate ? [start] : [];
  return objects.withTemp(async (dir) => {
    const quarantine = await GitObjectStore.create(git, dir, format, alternate);
    await linkObjects(from, join(dir, 'objects'));
    const commits = roots.filter(({ path }) => path === undefined);
    if ((await pathsWrittenBy(quarantine, commits, known)).some(isForbidden)) return false;

    const pack = await quarantine.pack(roots, known, maxBytes);
    if (!pack) throw new SnapshotTooLarge(maxBytes);
    await objects.unpack(pack);
    await git.bytes(['rev-list', '--objects', '--quiet', '--stdin'], { input: revisions(roots, [start]) });
    return true;
  });
}

async function pathsWrittenBy(objects: GitObjectStore, commits: Root[], known: string[]): Promise<string[]> {
  if (commits.length === 0) return [];
  const args = ['log', '--stdin', '--format=', '--name-only', '-z', '-m', '--root', '--no-renames', '--diff-filter=d'];
  return (await objects.git.records(args, { input: revisions(commits, known) })).filter(Boolean);
}

async function linkObjects(from: string, to: string): Promise<void> {
  for (const folder of await childrenOf(from)) {
    if (folder.kind !== 'folder' || !/^([0-9a-f]{2}|pack)$/.test(folder.name)) continue;
    await mkdir(join(to, folder.name), { recursive: true });
    for (const { name, kind } of await childrenOf(join(from, folder.name))) {
      if (kind !== 'file' || !/^([0-9a-f]+|pack-[0-9a-f]+\.(pack|idx))$/.test(name)) continue;
      const [source, copy] = [join(from, folder.name, name), join(to, folder.name, name)];
      await link(source, copy).catch(() => copyFile(source, copy));
    }
  }
}
