import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import { BRANCH, machine, serve, sh } from './harness.ts';

const resolve = (request) => machine().resolve({ branch: BRANCH, ...request });
const bad = (field: string, words = '') => ({ name: 'InvalidTarget', field, message: expect.stringContaining(words) });

test.each([
  ['path', (path) => path],
  ['URL', serve],
])('finds a base however it is named, at a %s', async (_, address) => {
  const repo = makeRepo();
  const first = repo.git('rev-parse', 'HEAD').trim();
  repo.git('tag', '-a', 'v1', '-m', 'v1');
  repo.git('update-ref', 'refs/remotes/origin/main', first);
  const second = repo.commit({ a: 'a' });
  repo.git('checkout', '--detach');
  const detached = repo.commit({ b: 'b' });
  const url = await address(repo.path);

  expect(await resolve({ repo: url })).toEqual({ repo: url, base_commit: detached, branch: BRANCH });
  const bases = {
    main: second,
    v1: first,
    'HEAD~1': second,
    'origin/main': first,
    [second]: second,
    [second.slice(0, 8)]: second,
  };
  for (const [base, commit] of Object.entries(bases)) {
    expect((await resolve({ repo: url, base })).base_commit, base).toBe(commit);
  }
  for (const base of ['nope', '', '--all', '^main', 'HEAD~9', 'main..HEAD', 'HEAD:a', 'a\0b', '1'.repeat(40)]) {
    await expect(resolve({ repo: url, base }), base).rejects.toMatchObject(bad('base'));
  }
});

test('normalises the path of a local repository', async () => {
  const { path } = makeRepo();
  const link = join(tempDir(), 'link');
  symlinkSync(path, link);
  for (const repo of [link, `${path}/`, `${path}/.git`, `file://${path}`]) {
    expect((await resolve({ repo })).repo).toBe(path);
  }
});

test('says what is wrong with a repository', async () => {
  const { path } = makeRepo();
  mkdirSync(join(path, 'src'));
  const empty = tempDir();
  sh(empty, 'git init -q');
  const cases = {
    'relative/path': 'absolute path',
    '--upload-pack=true': 'absolute path',
    'ext::true': 'Helper transports',
    'custom://127.0.0.1/x': 'not a valid',
    'ssh://-oOption/x': 'dash',
    [join(path, 'missing')]: 'Cannot open',
    [join(path, 'src')]: `top folder, ${path}.`,
    [tempDir()]: 'not a git repository',
    [empty]: 'no commits',
    [await serve(join(path, 'missing'))]: 'Cannot read',
  };
  for (const [repo, words] of Object.entries(cases)) {
    await expect(resolve({ repo }), repo).rejects.toMatchObject(bad('repo', words));
  }
});

test.each(['https://me:hunter2@127.0.0.1/x', 'https://hunter2hunter2hunter2@127.0.0.1/x', 'me:hunter2@127.0.0.1:x'])(
  'refuses %s without repeating the secret',
  async (repo) => {
    const error = await resolve({ repo }).catch((error) => error);
    expect(error).toMatchObject(bad('repo', 'credential helper'));
    expect(error.message).not.toContain('hunter2');
  },
);

test('refuses a branch that is invalid, collides, is checked out or is a symbolic ref', async () => {
  const repo = makeRepo();
  repo.git('branch', 'team/a');
  repo.git('worktree', 'add', '-b', 'elsewhere', tempDir());
  repo.git('symbolic-ref', 'refs/heads/alias', 'refs/heads/team/a');
  const invalid = ['', '-f', 'a b', 'a..b', 'a.lock', 'HEAD', '@{-1}', 'refs/heads/a', 'a\0', 'x'.repeat(300)];
  for (const branch of [...invalid, 'team', 'team/a/b', 'main', 'elsewhere', 'alias']) {
    await expect(resolve({ repo: repo.path, branch }), branch).rejects.toMatchObject(bad('branch'));
  }
  await expect(resolve({ repo: await serve(repo.path), branch: 'main' })).rejects.toMatchObject(bad('branch', 'HEAD'));
  expect((await resolve({ repo: repo.path, branch: 'team/a' })).branch).toBe('team/a');
});
