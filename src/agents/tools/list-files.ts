import { lstat, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { turnToSpawn } from '../../config/programs.ts';
import type { ResolvedPath } from './paths.ts';

const TIMEOUT_MS = 30_000;

/**
 * The files at or below `start`, sorted, relative to `root`. Links are listed and not followed. What `.gitignore` files
 * name is left out, unless that is all of `start`: then the caller has asked for it by path.
 *
 * Git does the walk, for its exact ignore rules, but with an empty repository of its own. The workspace's `.git` is the
 * agent's to write, and its config can name programs for git to run.
 */
export async function listFiles(root: string, start: ResolvedPath, signal: AbortSignal): Promise<string[]> {
  if (!(await lstat(start.real)).isDirectory()) return [start.relative];

  const gitDir = await mkdtemp(join(tmpdir(), 'sluice-list-'));
  const list = async (top: string, only = ''): Promise<string[]> => {
    const entries = await untracked(gitDir, join(root, top), only, signal);
    const files = entries.filter((entry) => !entry.endsWith('/')).map((entry) => join(top, entry));
    // Git names a nested repository instead of entering it.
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
  await turnToSpawn();
  const result = await execa('git', [...args, '--', only || '.'], {
    cwd: workTree,
    env: {
      // A relative folder on PATH would find a `git` that the agent wrote.
      PATH: process.env.PATH?.split(':')
        .filter((folder) => folder.startsWith('/'))
        .join(':'),
      GIT_DIR: gitDir,
      GIT_WORK_TREE: workTree,
      GIT_CONFIG_GLOBAL: devNull,
      GIT_CONFIG_NOSYSTEM: '1',
    },
    extendEnv: false,
    stdin: 'ignore',
    cancelSignal: signal,
    timeout: TIMEOUT_MS,
    reject: false,
  });
  if (result.timedOut || result.isMaxBuffer) throw new Error('Listing the files took too long. Name a smaller folder.');
  if (result.failed) throw new Error(`The files could not be listed: ${result.stderr || result.shortMessage}`);
  return result.stdout.split('\0').filter(Boolean);
}
