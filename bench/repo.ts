import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export interface Repo {
  path: string;
  git: (...args: string[]) => string;
}

/** Runs `work` with a temporary repository that has one commit of these files. */
export async function withRepo<Result>(
  files: [path: string, text: string][],
  work: (repo: Repo) => Promise<Result>,
): Promise<Result> {
  const path = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  const git = (...args: string[]): string =>
    execFileSync('git', ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com', ...args], {
      cwd: path,
      env: { PATH: process.env.PATH },
      encoding: 'utf8',
    }).trim();
  try {
    for (const [name, text] of files) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), text);
    }
    git('init', '--quiet', '--initial-branch=main');
    git('add', '--all');
    git('-c', 'gc.auto=0', 'commit', '--quiet', '--message=Start');
    git('gc', '--quiet');
    return await work({ path, git });
  } finally {
    rmSync(path, { recursive: true, force: true });
  }
}
