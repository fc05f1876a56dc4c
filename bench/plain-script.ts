import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pLimit from 'p-limit';

const BRANCH = 'plain-script';
const SETTINGS = ['user.name=Bench', 'user.email=bench@example.com', 'gc.auto=0', 'maintenance.auto=false'];

/**
 * What someone would write instead of using Sluice: for each file, add a worktree, edit, commit and merge. It has no
 * agent, saves no checkpoint and checks nothing. Returns the branch with the results.
 */
export async function runPlainScript(
  repo: string,
  paths: string[],
  atOnce: number,
  signal: AbortSignal,
): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), 'sluice-bench-'));
  const git = (cwd: string, ...args: string[]) =>
    promisify(execFile)('git', [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args], {
      cwd,
      env: { PATH: process.env.PATH },
      signal,
    });
  const result = join(dir, 'result');
  const merging = pLimit(1);
  // Git can fail if it lists the worktrees while another git adds one, so only the checkouts run side by side.
  const adding = pLimit(1);

  async function runJob(path: string, job: number): Promise<void> {
    const [branch, worktree] = [`job-${job}`, join(dir, `${job}`)];
    await adding(() => git(repo, 'worktree', 'add', '--no-checkout', '-b', branch, worktree, BRANCH));
    await git(worktree, 'reset', '--hard');
    await writeFile(join(worktree, path), (await readFile(join(worktree, path), 'utf8')).replace('old', 'new'));
    await git(worktree, 'commit', '--all', `--message=Convert ${path}`);
    await merging(() => git(result, 'merge', '--no-edit', branch));
    await promisify(execFile)('rm', ['-rf', worktree]);
  }

  try {
    await git(repo, 'worktree', 'add', '-b', BRANCH, result, 'main');
    await pLimit(atOnce).map(paths, runJob);
    return BRANCH;
  } finally {
    await rm(dir, { recursive: true, force: true, maxRetries: 5 });
  }
}
