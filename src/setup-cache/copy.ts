import { chmod, lstat, mkdir, readFile, utimes, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { chunksOf } from '../jobs/collections.ts';
import {
  addPermissions,
  childrenOf,
  decodePath,
  diskPath,
  encodePath,
  ignoring,
  remove,
} from '../workspace/files/disk.ts';
import { childPath } from './digest.ts';
import { runTool } from './tool.ts';
import { walk } from './walk.ts';

/** The number of concurrent `cp` processes for one copy, and the number of names passed to each. */
const PROCESSES = Math.min(4, availableParallelism());
const NAMES_PER_PROCESS = 100;
/** Folders down to this depth are split among the processes, which reaches the packages in `workspace/node_modules`. */
const SPLIT_DEPTH = 2;
/** Each incomplete folder needs a process, so above this number a full copy is faster. */
const MAX_FOLDERS_TO_FILL = 500;

const FILES = 'files';
const STATS_FILE = 'stamps.json';

/** Each path's metadata when it was copied. Every write, `chmod`, rename and hard link updates the change time. */
type FileStats = Map<string, [inode: number, mode: number, changedAt: number]>;

/** By folder, the names to copy into it. */
type Missing = Map<string, string[]>;

/**
 * Makes `dir/files` a private copy of `original`, and returns its path. If `dir` holds an earlier copy, only what was
 * touched since is copied again, which takes a fraction of the time.
 */
export async function syncCopy(original: string, dir: string, signal: AbortSignal): Promise<string> {
  const [copy, statsFile] = [join(dir, FILES), join(dir, STATS_FILE)];
  await mkdir(copy, { recursive: true });
  const { fileStats, touchedFolders } = await removeChanged(copy, await readFileStats(statsFile));

  let missing: Missing = new Map();
  for (const folder of touchedFolders) await findMissing(original, copy, folder, fileStats, missing);
  if (!canCopyIncrementally(missing)) {
    await remove(copy);
    await mkdir(copy);
    fileStats.clear();
    missing = new Map([['', ['.']]]);
  }
  await fill(original, copy, missing, signal);

  const deepestFirst = [...missing.keys()].sort().reverse();
  for (const folder of deepestFirst) {
    const { mode, atimeMs, mtimeMs } = await lstat(diskPath(original, folder));
    // A `Date` is rounded to the millisecond, which could move the time into the next second.
    await utimes(diskPath(copy, folder), atimeMs / 1000, mtimeMs / 1000);
    await chmod(diskPath(copy, folder), mode);
    await walk(copy, folder, (path, stats) => {
      const isNew = !fileStats.has(path);
      fileStats.set(path, [stats.ino, stats.mode, stats.ctimeMs]);
      return isNew || path === folder;
    });
  }
  await writeFile(statsFile, JSON.stringify([...fileStats]));
  return copy;
}

/** Removes what was changed in, or added to, the copy in `dir`, so that it takes no more space than its original. */
export async function pruneCopy(dir: string): Promise<void> {
  await removeChanged(join(dir, FILES), await readFileStats(join(dir, STATS_FILE)));
}

/**
 * Like git, distrusts a change time that is not older than the record, because a second write in that tick is
 * invisible.
 */
async function readFileStats(file: string): Promise<FileStats> {
  const text = await readFile(file, 'utf8').catch(ignoring('ENOENT'));
  if (!text) return new Map();
  const { ctimeMs: writtenAt } = await lstat(file);
  const fileStats: FileStats = new Map(JSON.parse(text) as FileStats);
  for (const recorded of fileStats.values()) if (recorded[2] >= writtenAt) recorded[2] = Number.NaN;
  return fileStats;
}

/**
 * Removes every path that changed since it was copied. Returns the stats of the rest, and the folders that may be
 * incomplete.
 */
async function removeChanged(
  copy: string,
  old: FileStats,
): Promise<{ fileStats: FileStats; touchedFolders: Set<string> }> {
  const fileStats: FileStats = new Map();
  const touchedFolders = new Set(['']);
  const changed: string[] = [];
  await walk(copy, '', (path, stats) => {
    const recorded = old.get(path);
    const isSameInode = recorded?.[0] === stats.ino && recorded[1] === stats.mode;
    const isUntouched = isSameInode && recorded[2] === stats.ctimeMs;
    // A folder's change time is updated whenever an entry is added or removed, so its entries are checked one by one.
    const isKept = isUntouched || (isSameInode && stats.isDirectory());
    if (isKept) fileStats.set(path, recorded);
    else if (path !== '') changed.push(path);
    if (!isUntouched) touchedFolders.add(isKept ? path : path.replace(/\/?[^/]*$/, ''));
    return isKept || path === '';
  });
  for (const folder of touchedFolders) await addPermissions(diskPath(copy, folder), 0o700);
  for (const path of changed) await remove(diskPath(copy, path));
  return { fileStats, touchedFolders };
}

/**
 * Adds the missing entries of `folder` to `missing`. Creates top-level folders, so that several processes can fill
 * them.
 */
async function findMissing(
  original: string,
  copy: string,
  folder: string,
  kept: FileStats,
  missing: Missing,
): Promise<void> {
  const names: string[] = [];
  missing.set(folder, names);
  for (const { name, kind } of await childrenOf(diskPath(original, folder))) {
    const path = childPath(folder, name);
    if (kept.has(path)) continue;
    if (kind === 'folder' && path.split('/').length <= SPLIT_DEPTH) {
      await mkdir(diskPath(copy, path));
      await findMissing(original, copy, path, kept, missing);
    } else names.push(name);
  }
}

/** False also if a path is not UTF-8, since Node cannot pass that to a program. */
function canCopyIncrementally(missing: Missing): boolean {
  const paths = [...missing].filter(([, names]) => names.length > 0).map((entry) => entry.flat().join('/'));
  return paths.length <= MAX_FOLDERS_TO_FILL && paths.every((path) => encodePath(decodePath(path)) === path);
}

/** GNU `cp` makes reflinks, from version 9, where the file system has them. */
async function fill(original: string, copy: string, missing: Missing, signal: AbortSignal): Promise<void> {
  const limit = pLimit(PROCESSES);
  const runs: Promise<unknown>[] = [];
  for (const [folder, names] of missing) {
    for (const chunk of chunksOf(names, NAMES_PER_PROCESS)) {
      const sources = chunk.map((name) => `./${decodePath(name)}`);
      const [cwd, destination] = [join(original, decodePath(folder)), join(copy, decodePath(folder))];
      runs.push(limit(() => runTool('cp', ['-a', ...sources, destination], { cwd, signal })));
    }
  }
  // Wait for all even if one fails, because the caller then removes the folder.
  await Promise.allSettled(runs);
  await Promise.all(runs);
}
