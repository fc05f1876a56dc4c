import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import { BRANCH, commitInfo, land, landOtherJob, machine, project, read, serve, sh, write } from './harness.ts';

function cloneOf(options: string) {
  const origin = makeRepo({ 'a.txt': 'one\n', 'deep/er/b.txt': 'first\n' });
  origin.git('tag', '-a', 'v1', '-m', 'Release');
  origin.commit({ 'a.txt': 'two\n', 'deep/er/b.txt': 'second\n' });
  origin.commit({ 'a.txt': 'three\n', 'deep/er/b.txt': 'third\n' });
  origin.git('config', 'uploadpack.allowFilter', 'true');
  const path = join(tempDir(), 'clone');
  sh('/', `git clone -q ${options} file://${origin.path} ${path}`);
  return { origin, path };
}

test.each([
  '--filter=blob:none',
  '--filter=tree:0',
  '--filter=blob:limit=5 --sparse',
  '--filter=tree:0 --bare',
  '--filter=blob:none --depth=2 --no-checkout',
])('work starts from, merges on and is reverted in a clone with %s', async (options) => {
  const { path } = cloneOf(options);
  const here = machine();
  const newest = await here.resolve({ repo: path, branch: 'sluice/other' });
  expect(read((await here.open(newest)).root, 'deep/er/b.txt')).toBe('third\n');

  const target = await here.resolve({ repo: path, base: 'HEAD~1', branch: BRANCH });
  const workspace = await here.open(target);
  expect(read(workspace.root, 'deep/er/b.txt')).toBe('second\n');
  if (!options.includes('depth')) expect(sh(workspace.root, 'git describe')).toMatch(/^v1-1-g/);
  sh(workspace.root, 'echo mine >> a.txt; git commit -qam Mine');
  const otherJob = await landOtherJob({ here, target }, 'echo rival >> deep/er/b.txt');

  const elsewhere = machine();
  await land({ here: elsewhere, target, workspace: await elsewhere.open(target, await workspace.snapshot()) });
  expect(sh(path, `git show ${BRANCH}:a.txt ${BRANCH}:deep/er/b.txt`)).toBe('two\nmine\nsecond\nrival\n');

  const third = machine();
  await third.push(target, (await third.prepareRevert(target, [otherJob.commit], commitInfo('job_rival'))).proposal);
  expect(sh(path, `git show ${BRANCH}:deep/er/b.txt`)).toBe('second\n');
});

test('a partial clone whose remote is gone says so', async () => {
  const { origin, path } = cloneOf('--filter=blob:none');
  sh(origin.path, 'rm -rf .git');
  const here = machine();
  const target = await here.resolve({ repo: path, base: 'HEAD~1', branch: BRANCH });
  await expect(here.open(target)).rejects.toThrow('is a partial clone, and could not download');
});

test('a workspace has the repository’s tags, which no snapshot carries', async () => {
  const repo = makeRepo();
  repo.git('tag', '-a', 'v1.4.0', '-m', 'Release');
  sh(repo.path, 'git checkout -qb maintenance; head -c 100000 /dev/urandom > large');
  repo.commit({});
  sh(repo.path, 'git tag 版本; git checkout -q main');
  const target = await machine().resolve({ repo: await serve(repo.path), branch: BRANCH });
  const workspace = await machine().open(target);
  sh(workspace.root, 'git tag mine; git pack-refs --all');
  const snapshot = await workspace.snapshot();

  expect(snapshot.data.length).toBeLessThan(2000);
  const { root } = await machine().open(target, snapshot);
  expect(sh(root, 'git describe; git tag; git cat-file -s 版本:large')).toBe('v1.4.0\nmine\nv1.4.0\n版本\n100000\n');
});

test('the agent’s branch is saved, however many tags there are', async () => {
  const { repo, here, target } = await project();
  const commit = repo.git('rev-parse', 'HEAD').trim();
  const tags = Array.from({ length: 5000 }, (_, n) => `${commit} refs/tags/${`${'x'.repeat(200)}/`.repeat(4)}v${n}\n`);
  write(repo.path, { '.git/packed-refs': tags.join('') });
  const resumed = await here.open(target, await (await here.open(target)).snapshot());
  expect(sh(resumed.root, 'git rev-parse HEAD').trim()).toBe(commit);
});

test('a new tag reaches the next workspace, and the known tags are used while the repository is unreachable', async () => {
  const { repo, here, target, workspace } = await project();
  write(workspace.root, { a: 'a' });
  repo.git('tag', 'v2');
  expect(sh((await here.open(target)).root, 'git describe --tags')).toBe('v2\n');
  sh(repo.path, 'mv .git away');
  expect(sh((await here.open(target, await workspace.snapshot())).root, 'git describe --tags')).toBe('v2\n');
});
