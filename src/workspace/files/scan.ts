import { dirname } from 'node:path';
import { type Git, gitError, joinRecords, splitRecords } from '../git/git.ts';
import {
  addPermissions,
  childrenOf,
  type DirEntry,
  diskPath,
  ignoring,
  type Path,
  parentFolders,
  remove,
} from './disk.ts';

/**
 * How many untracked entries to list before asking git which are ignored. A higher value starts fewer processes, but
 * walks further into ignored build output.
 */
const LOOKAHEAD = 500;

export interface Untracked {
  path: string;
  isFolder: boolean;
}

/** Returns the paths that rules from outside the scanned folder ignore. */
export type OuterIgnores = (untracked: Untracked[]) => Promise<Iterable<string>>;

export interface ScanRules {
  /** Saved even if ignored. */
  tracked: Set<string>;
  /** Never entered. */
  submodules: Set<string>;
  /** Never saved. */
  isPrivate(path: string): boolean;
  outerIgnores?: OuterIgnores;
}

export interface ScanResult {
  /** Regular files and links. */
  files: Set<string>;
  folders: string[];
  /**
   * The ignored files and folders that the scan found. The content of an ignored folder may be missing from this set.
   */
  ignored: Set<string>;
}

export const isIgnoreFile = (path: string): boolean => /(^|\/)\.gitignore$/.test(path);

/** The gitignore pattern that matches `path`, relative to the file that holds the pattern. */
export const literalPattern = (path: string): string => `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}`;

/**
 * Lists what a snapshot saves. Git is asked only what is ignored, because its own walk stops at a nested repository,
 * opens files inside that repository's `.git`, and does not report empty folders.
 */
export async function scan(git: Git, root: string, rules: ScanRules): Promise<ScanResult> {
  const { tracked, submodules } = rules;
  const found: ScanResult = { files: new Set(), folders: [], ignored: new Set() };
  const trackedFolders = parentFolders([...tracked, ...submodules]);
  let untracked: Untracked[] = [];
  let unopened: string[] = [];

  const keep = (path: string, isFolder: boolean) => (isFolder ? found.folders.push(path) : found.files.add(path));

  async function enter(folder: string): Promise<void> {
    const deeper: string[] = [];
    for (const { name, kind } of await list(diskPath(root, folder))) {
      const path = folder ? `${folder}/${name}` : name;
      const isFolder = kind === 'folder';
      if (submodules.has(path) || rules.isPrivate(path) || /^\.git$/i.test(name)) continue;
      if (kind === 'special') {
        // Git opens these two by name, and would wait for ever on a FIFO.
        if (name === '.gitignore' || name === '.gitattributes') await remove(diskPath(root, path));
      } else if ((isFolder ? trackedFolders : tracked).has(path)) {
        keep(path, isFolder);
        if (isFolder) deeper.push(path);
      } else {
        untracked.push({ path, isFolder });
        if (isFolder) unopened.push(path);
      }
    }
    await Promise.all(deeper.map(enter));
  }

  await enter('');
  while (untracked.length > 0 || unopened.length > 0) {
    for (let folder; untracked.length < LOOKAHEAD && (folder = unopened.shift()) !== undefined; ) await enter(folder);
    const ignored = await ignoredAmong(
      git,
      untracked.map(({ path }) => path),
    );
    if (rules.outerIgnores) {
      const rest = untracked.filter(({ path }) => !ignored.has(path));
      if (rest.length > 0) for (const path of await rules.outerIgnores(rest)) ignored.add(path);
    }
    for (const { path, isFolder } of untracked) if (!ignored.has(path)) keep(path, isFolder);
    for (const path of ignored) found.ignored.add(path);
    unopened = unopened.filter((folder) => !ignored.has(folder));
    untracked = [];
  }
  return found;
}

/** Returns the folders that contain no saved file, no subfolder and none of the paths in `unseen`. */
export function emptyFolders({ files, folders }: ScanResult, unseen: string[]): string[] {
  const implied = parentFolders([...files, ...unseen]);
  for (const folder of folders) implied.add(dirname(folder));
  return folders.filter((folder) => !implied.has(folder)).sort();
}

async function list(folder: Path): Promise<DirEntry[]> {
  const children = await childrenOf(folder).catch(ignoring('EACCES'));
  if (children) return children;
  await addPermissions(folder, 0o500);
  return childrenOf(folder);
}

export async function ignoredAmong(git: Git, paths: string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const args = ['check-ignore', '--no-index', '-z', '--stdin'];
  // The prefix keeps a leading colon from being read as pathspec magic.
  const result = await git.tryRun(args, { input: joinRecords(paths.map((path) => `./${path}`)) });
  if (result.code !== 0 && result.code !== 1) throw gitError(args, result);
  return new Set(splitRecords(result.stdout).map((path) => path.slice('./'.length)));
}
