// A cached result is a folder with `manifest.json`, and with `files/workspace` and `files/home` for what `setup` wrote.
import { mkdir, readFile, realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { appliesCleanly, applyChanges, changesSince, extractWritten, type SetupChange } from './changes.ts';
import { readNode } from './digest.ts';
import { findFilesContaining, relocate } from './relocate.ts';
import { walk } from './walk.ts';

const ROOTS = ['workspace', 'home'] as const;
type Root = (typeof ROOTS)[number];

/** The two folders that `setup` writes to, as the worker sees them. */
export interface Folders extends Record<Root, string> {
  /** In the sandbox, commands see these folders at the same paths in every job. */
  isSandboxed: boolean;
}

/** Describes a workspace that will be reset to a snapshot after `setup`. That covers neither its submodules nor its home. */
export interface Resumed {
  submodulePaths: string[];
}

export interface Manifest {
  changes: Record<Root, SetupChange[]>;
  /** The absolute paths that `setup` ran at, and the files that hold them. Both are empty in the sandbox. */
  paths: string[];
  mentions: string[];
}

export const filesOf = (result: string): string => join(result, 'files');

export const readManifest = async (result: string): Promise<Manifest> =>
  JSON.parse(await readFile(join(result, 'manifest.json'), 'utf8')) as Manifest;

/** Hashes the folders, and returns a function that lists the changes made since. */
export async function trackChanges({ workspace, home }: Folders): Promise<() => Promise<Manifest['changes']>> {
  const [workspaceBefore, homeBefore] = [await readNode(workspace, ''), await readNode(home, '')];
  return async () => ({
    workspace: await changesSince(workspaceBefore, workspace),
    home: await changesSince(homeBefore, home),
  });
}

/** Moves what `setup` wrote out of `folders` and into `result`. Returns the disk space that it takes, in bytes. */
export async function saveResult(
  result: string,
  changes: Manifest['changes'],
  folders: Folders,
  signal: AbortSignal,
): Promise<number> {
  const files = filesOf(result);
  await mkdir(files, { recursive: true });
  for (const root of ROOTS) await extractWritten(changes[root], folders[root], join(files, root));

  let bytes = 0;
  await walk(files, '', (_, { blocks }) => {
    bytes += blocks * 512;
    return true;
  });
  const paths = await pathsOf(folders);
  const mentions = paths.length > 0 ? await findFilesContaining(files, paths, signal) : [];
  await writeFile(join(result, 'manifest.json'), JSON.stringify({ changes, paths, mentions } satisfies Manifest));
  return bytes;
}

/** Whether applying a result would overwrite only what `setup` found, or what the job's snapshot puts back. */
export async function canApply({ changes }: Manifest, folders: Folders, resumed?: Resumed): Promise<boolean> {
  const overlap = (a: string, b: string) => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
  const toCheck = changes.workspace.filter(
    ({ path }) => !resumed || resumed.submodulePaths.some((it) => overlap(it, path)),
  );
  return (await appliesCleanly(toCheck, folders.workspace)) && appliesCleanly(changes.home, folders.home);
}

/** Applies a cached result to `folders`, moving the files from `copy`. */
export async function applyResult(
  { changes, paths, mentions }: Manifest,
  copy: string,
  folders: Folders,
): Promise<void> {
  await relocate(copy, mentions, paths, await pathsOf(folders));
  for (const root of ROOTS) await applyChanges(changes[root], join(copy, root), folders[root]);
}

/** Moves the files that `applyResult` put in a workspace back to `copy`, including any that the job changed. */
export const moveBackToCopy = ({ changes }: Manifest, copy: string, workspace: string): Promise<void> =>
  extractWritten(changes.workspace, workspace, join(copy, 'workspace'));

/** The paths that differ from job to job. Programs may have resolved the links in them. */
async function pathsOf({ workspace, home, isSandboxed }: Folders): Promise<string[]> {
  return isSandboxed ? [] : [await realpath(workspace), await realpath(home), workspace, home];
}
