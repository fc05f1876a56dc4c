import { constants } from 'node:fs';
import { copyFile, readlink, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import type { Remote } from '../git/remote.ts';
import { diskPath, ignoring, type Path, statOf } from './disk.ts';
import type { FileWriter } from './private-files.ts';
import { ignoredAmong } from './scan.ts';

const LIST = '.worktreeinclude';

/** The ignored files of the user's checkout that its `.worktreeinclude` asks to have in every workspace. */
export async function includedFiles(remote: Remote, signal: AbortSignal): Promise<Map<string, FileWriter>> {
  const { repo, localGit } = remote;
  if (!localGit || !(await statOf(join(repo, LIST))) || !(await statOf(join(repo, '.git')))) return new Map();
  const listed = await localGit.records(['ls-files', '-z', '--others', '--ignored', `--exclude-from=${LIST}`], {
    signal,
  });
  // A nested repository is listed as a folder.
  const files = listed.filter((path) => !path.endsWith('/'));
  const ignored = await ignoredAmong(localGit, files);
  return new Map(Array.from(ignored, (path) => [path, (destination) => copy(diskPath(repo, path), destination)]));
}

async function copy(source: Path, destination: Path): Promise<void> {
  const stats = await statOf(source);
  if (stats?.isSymbolicLink()) await symlink(await readlink(source, 'buffer'), destination);
  else if (stats?.isFile()) {
    await copyFile(source, destination, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE).catch(ignoring('ENOENT'));
  }
}
