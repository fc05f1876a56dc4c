import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createWorkspaces } from '../../src/workspace/workspaces.ts';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import { BRANCH, contentsOf, landOtherJob, machine, project, read, serve, sh, targetIn, write } from './harness.ts';

const count = (dir: string, folder: string) => readdirSync(join(dir, folder)).length;

test('a reused workspace has nothing from the previous job', async () => {
  const job = await project({ '.gitignore': 'deps/', 'src/a': 'a', 'src/b': 'b', 'lib/c': 'c', 'doc/d': 'd', e: 'e' });
  const { here, target, workspace } = job;
  await landOtherJob(job, 'echo new > landed; rm -r doc');
  const fresh = await machine().open(target);
  write(workspace.root, { 'deps/locked/x': 'x', 'src/a': 'A', untracked: 'x' });
  sh(workspace.root, 'git commit -qam secret; git config user.name Other; git init -q src; mv lib moved');
  await workspace.snapshot();
  sh(workspace.root, 'mkfifo pipe; chmod 600 e; chmod 500 deps/locked src');
  await Promise.all([workspace.close(), workspace.close()]);
  await expect(workspace.snapshot()).rejects.toThrow('closed');

  const [pool] = readdirSync(join(here.dir, 'pool'));
  expect(count(here.dir, `pool/${pool}`)).toBe(1);
  const reused = await here.open(target);
  expect(count(here.dir, `pool/${pool}`)).toBe(0);
  expect(contentsOf(reused.root)).toEqual(contentsOf(fresh.root));
  const view = 'ls -A . src; ls -ld e src | cut -c1-10; git status -s; git log --all --reflog; git config user.name';
  expect(sh(reused.root, view)).toBe(sh(fresh.root, view));
  expect((await reused.snapshot()).id).toBe((await fresh.snapshot()).id);
});

test('many users of one data directory get separate folders, and leave a bounded pool', async () => {
  const repo = makeRepo();
  const dir = tempDir();
  const target = targetIn(repo);
  for (let round = 0; round < 2; round++) {
    const all = await Promise.all(Array.from({ length: 10 }, () => machine({ dir }).open(target)));
    expect(new Set(all.map(({ root }) => root)).size).toBe(10);
    expect(all.map(({ root }) => read(root, 'README.md'))).toEqual(Array(10).fill('readme\n'));
    await Promise.all(all.map((workspace) => workspace.close()));
  }
  const [pool] = readdirSync(join(dir, 'pool'));
  expect([count(dir, 'mirrors'), count(dir, 'live'), count(dir, `pool/${pool}`)]).toEqual([1, 0, 8]);
});

test('sweep removes what a killed process left, and a mirror only once no workspace uses it', async () => {
  const { here, target, workspace } = await project();
  const script = `
    import { createWorkspaces } from ${JSON.stringify(join(import.meta.dirname, '../../src/workspace/workspaces.ts'))};
    const workspaces = createWorkspaces({ dir: ${JSON.stringify(here.dir)}, env: process.env, maxSnapshotBytes: 1 });
    await workspaces.open(${JSON.stringify(target)}, undefined, new AbortController().signal);
    process.kill(process.pid, 'SIGKILL');`;
  expect(() => execFileSync(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script])).toThrow();
  expect(count(here.dir, 'live')).toBe(2);

  await here.sweep(0);
  expect(count(here.dir, 'live')).toBe(1);
  expect(sh(workspace.root, 'git show HEAD:README.md')).toBe('readme\n');

  await workspace.close();
  await here.sweep(3_600_000);
  expect([count(here.dir, 'mirrors'), count(here.dir, 'pool')]).toEqual([1, 1]);
  await here.sweep(0);
  expect([count(here.dir, 'mirrors'), count(here.dir, 'pool'), count(here.dir, 'live')]).toEqual([0, 0, 0]);
});

test('repacking a mirror keeps the objects that no ref reaches', async () => {
  const { here, workspace } = await project();
  const mirror = dirname(workspace.objectDirs[0]);
  sh(mirror, 'rm refs/heads/*');
  sh(
    mirror,
    'for n in $(seq 22); do echo $n | git hash-object -w --stdin | git pack-objects -q objects/pack/pack; done',
  );
  await here.sweep(3_600_000);
  expect(count(mirror, 'objects/pack')).toBeLessThan(10);
  expect(sh(workspace.root, 'git show HEAD:README.md')).toBe('readme\n');
});

test('a lock left by a killed fetch does not stop the next', async () => {
  const source = makeRepo();
  source.commit({ a: 'a' });
  const path = tempDir();
  sh(path, `git clone -q --depth 1 file://${source.path} .`);
  const here = machine();
  const first = await here.open(await here.resolve({ repo: path, branch: BRANCH }));
  const lock = join(dirname(first.objectDirs[0]), 'shallow.lock');
  writeFileSync(lock, '');
  utimesSync(lock, 0, 0);

  source.commit({ a: 'b' });
  source.commit({ a: 'c' });
  sh(path, 'git fetch -q --depth 1');
  const second = await here.open(await here.resolve({ repo: path, base: 'origin/main', branch: BRANCH }));
  expect(sh(second.root, 'git log --format=%s; cat a')).toBe('Change\nc');
});

test('an aborted open ends its fetch and leaves no folder', async () => {
  const repo = makeRepo();
  const home = tempDir();
  const [dir, pidFile] = [tempDir(), join(home, 'pid')];
  write(home, { '.gitconfig': `[uploadpack]\npackObjectsHook = "echo $$ > ${pidFile}; exec sleep 600; :"\n` });
  const workspaces = createWorkspaces({ dir, env: { PATH: process.env.PATH, HOME: home }, maxSnapshotBytes: 1 });
  const target = await workspaces.resolve({ repo: repo.path, branch: BRANCH });
  const controller = new AbortController();
  const opening = workspaces.open(target, undefined, controller.signal);
  await until('the fetch', () => existsSync(pidFile) && statSync(pidFile).size > 0);

  controller.abort(new Error('cancelled'));
  await expect(opening).rejects.toThrow('cancelled');
  const stateOfSender = () => sh(home, 'ps -o stat= -p $(cat pid) || true').trim();
  await until('the sender to end', () => /^(Z|$)/.test(stateOfSender()));
  expect(count(dir, 'live')).toBe(0);
});

test('says so when the commit that work started from is gone', async () => {
  const { path } = makeRepo();
  const target = { repo: await serve(path), base_commit: '1'.repeat(40), branch: BRANCH };
  await expect(machine().open(target)).rejects.toThrow('does not have the commit');
});
