import { delimiter } from 'node:path';
import { searchPath } from './lookup.ts';
import { lastLines } from './run.ts';
import { runPooled } from './shell-pool.ts';

/**
 * Removes a folder and all that it holds, without following links. `path` must be absolute. A separate process does it,
 * because freeing a folder can wait for the disk, and that would hold up the event loop or its few threads.
 */
export async function removeTree(path: string): Promise<void> {
  const options = { env: { PATH: [...searchPath(process.env), '/usr/bin', '/bin'].join(delimiter) }, cwd: '/' };
  const remove = () => runPooled('rm', ['-rf', path], options);
  if ((await remove()).exitCode === 0) return;
  // Go's module cache, for one, is made of read-only folders.
  await runPooled('chmod', ['-R', 'u+rwx', path], options);
  const { exitCode, stderr, status } = await remove();
  if (exitCode !== 0) throw new Error(`Could not remove ${path}: ${lastLines(stderr || status)}`);
}
