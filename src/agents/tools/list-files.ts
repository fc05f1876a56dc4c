import { lstat, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { searchPath } from '../../process/lookup.ts';
import { runProcess } from '../../process/run.ts';
import type { ResolvedPath } from './paths.ts';

const TIMEOUT_MS = 30_000;

/**
 * Lists the files at or below `start`, sorted and relative to `root`. Symlinks are listed but not followed. Git-ignored
 * files are left out, unless all of `start` is ignored, which means that the caller asked for it by name.
 *
 * Git does the listing, so that its ignore rules apply exactly. It uses an empty temporary repository, because the
 * agent can write the workspace's `.git`, whose config can name programs for git to run.
 */
export async function listFiles(root: string, start: ResolvedPath, signal: AbortSignal): Promise<string[]> {
  if (!(await lstat(start.real)).isDirectory()) return [start.relative];

  const gitDir = await mkdtemp(join(tmpdir(), 'sluice-list-'));
  const list = async (top: string, only = ''): Promise<string[]> => {
    const entries = await untracked(gitDir, join(root, top), only, signal);
    const files = entries.filter((entry) => !entry.endsWith('/')).map((entry) => join(top, entry));
    // Git lists a nested repository as one entry, without its files.
    const nested: string[][] = [];
    for (const entry of entries) if (entry.endsWith('/')) nested.push(await list(join(top, entry)));
    return files.concat(nested.flat());
  };
  try {
    await Promise.all([
      writeFile(join(gitDir, 'HEAD'), 'ref: refs/heads/none\n'),
      mkdir(join(gitDir, 'objects')),
      mkdir(join(gitDir, 'refs')),
    ]);
    const files = await list('', start.relative);
    return (files.length === 0 && start.relative !== '' ? await list(start.relative) : files).sort();
  } finally {
    await rm(gitDir, { recursive: true, force: true });
  }
}

async function untracked(gitDir: string, workTree: string, only: string, signal: AbortSignal): Promise<string[]> {
  const args = ['--literal-pathspecs', 'ls-files', '-z', '--others', '--exclude-per-directory=.gitignore'];
  const result = await runProcess('git', [...args, '--', only || '.'], {
    cwd: workTree,
    env: {
      PATH: searchPath(process.env).join(delimiter),
      GIT_DIR: gitDir,
      GIT_WORK_TREE: workTree,
      GIT_CONFIG_GLOBAL: devNull,
      GIT_CONFIG_NOSYSTEM: '1',
    },
    signal,
    timeoutMs: TIMEOUT_MS,
  });
  if (result.exceeded) throw new Error('Listing the files took too long. Name a smaller folder.');
  if (result.exitCode !== 0) throw new Error(`The files could not be listed: ${result.stderr || result.status}`);
  return result.stdout.toString().split('\0').filter(Boolean);
}
