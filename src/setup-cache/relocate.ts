// Without the sandbox, every job's workspace and home folder have another path, and installers write those paths into
// what they install. The scripts of a Python virtual environment are an example.
import { readlinkSync } from 'node:fs';
import { chmod, lstat, readFile, readlink, symlink, unlink, utimes, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { addPermissions, diskPath, encodePath } from '../workspace/files/disk.ts';
import { runTool } from './tool.ts';
import { walk } from './walk.ts';

/** Returns the symlinks and text files in `root` that contain one of these absolute paths. */
export async function findFilesContaining(root: string, paths: string[], signal: AbortSignal): Promise<string[]> {
  const patterns = paths.flatMap((path) => ['-e', path]);
  const listed = await runTool('grep', ['-rlIF', '--null', ...patterns, '.'], { cwd: root, signal, maxExitCode: 1 });
  const found = listed
    .split('\0')
    .filter(Boolean)
    .map((path) => path.slice('./'.length));
  await walk(root, '', (path, stats) => {
    const target = stats.isSymbolicLink() ? readlinkSync(diskPath(root, path), 'utf8') : '';
    if (paths.some((old) => target.includes(old))) found.push(path);
    return true;
  });
  return found;
}

/** In each of `files`, replaces each path in `from` with the one at the same position in `to`. */
export async function relocate(root: string, files: string[], from: string[], to: string[]): Promise<void> {
  const replacements = new Map(from.map((path, i) => [encodePath(path), encodePath(to[i] ?? path)]));
  const anyPath = new RegExp([...replacements.keys()].map((path) => path.replace(/\W/g, '\\$&')).join('|'), 'g');
  const rewrite = (text: string): Buffer =>
    Buffer.from(
      text.replace(anyPath, (path) => replacements.get(path) ?? path),
      'latin1',
    );

  for (const file of files) {
    const at = diskPath(root, file);
    const stats = await lstat(at);
    if (stats.isSymbolicLink()) {
      const target = rewrite(await readlink(at, 'latin1'));
      await addPermissions(diskPath(root, dirname(file)), 0o200);
      await unlink(at);
      await symlink(target, at);
    } else {
      await addPermissions(at, 0o200);
      await writeFile(at, rewrite(await readFile(at, 'latin1')));
      await chmod(at, stats.mode);
      await utimes(at, stats.atime, stats.mtime);
    }
  }
}
