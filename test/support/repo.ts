import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempDir } from './temp.ts';

/** A user's repository, with `files` committed on `main`. */
export function makeRepo(files = { 'README.md': 'readme\n' }) {
  const path = tempDir();
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'core.quotepath=off'];
  const git = (...args) =>
    execFileSync('git', [...identity, ...args], {
      cwd: path,
      env: { PATH: process.env.PATH },
      encoding: 'utf8',
      stdio: 'pipe',
    });
  const commit = (changes, message = 'Change') => {
    for (const [name, content] of Object.entries(changes)) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), content);
    }
    git('add', '-A');
    git('commit', '--allow-empty', '-m', message);
    return git('rev-parse', 'HEAD').trim();
  };
  git('init', '-b', 'main');
  commit(files, 'Start');
  return {
    path,
    git,
    commit,
    read: (branch, file) => git('show', `${branch}:${file}`),
    changed: (branch) => git('diff', '--no-renames', '--name-only', '-z', 'main', branch).split('\0').filter(Boolean),
    commitsOn: (branch) => Number(git('rev-list', '--count', `main..${branch}`)),
  };
}
