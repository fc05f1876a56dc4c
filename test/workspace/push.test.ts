import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import { BRANCH, land, landOtherJob, machine, project, propose, read, serve, sh, write } from './harness.ts';

async function proposed(options?) {
  const job = await project(undefined, options);
  write(job.workspace.root, { a: 'a' });
  return { ...job, proposal: await propose(job.workspace) };
}

const hook = (repo, name: string, script: string) =>
  writeFileSync(join(repo.path, '.git/hooks', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });

test.each([
  ['a bare repository', 'git clone -q --bare $FROM .', (path) => path],
  ['a linked worktree', 'git -C $FROM worktree add -q $PWD', (path) => path],
  ['a shallow clone', 'git clone -q --depth 1 file://$FROM .', (path) => path],
  [
    'a SHA-256 repository',
    'git init -q --object-format=sha256; git -c user.name=A -c user.email=a@b commit --allow-empty -m a',
    (path) => path,
  ],
  ['a file URL', 'git clone -q $FROM .', (path) => `file://${path}`],
  ['a git URL', 'git clone -q --bare $FROM .', serve],
])('lands on %s', async (_, make, address) => {
  const source = makeRepo();
  source.commit({ second: 'x' });
  const path = tempDir();
  sh(path, `FROM=${source.path}; ${make}`);
  const here = machine();
  const target = await here.resolve({ repo: await address(path), branch: BRANCH });
  const workspace = await here.open(target);
  sh(workspace.root, 'echo a > a; git add a; git commit -qm a; git log');
  await landOtherJob({ here, target }, 'echo b > b');

  const proposal = await propose(await here.open(target, await workspace.snapshot()));
  expect(await machine().push(target, proposal)).toEqual({ kind: 'landed' });
  expect(sh(path, `git diff --name-only HEAD ${BRANCH}; git fsck --no-dangling`)).toBe('a\nb\n');
});

test('of competing proposals pushed at once, each many times, exactly one lands', async () => {
  const job = await proposed();
  const other = await job.here.open(job.target);
  write(other.root, { b: 'b' });
  const proposals = [job.proposal, await propose(other, 'job_2')].flatMap((proposal) => [proposal, proposal, proposal]);
  const results = await Promise.all(proposals.map((proposal) => machine().push(job.target, proposal)));

  const tip = job.repo.git('rev-parse', BRANCH).trim();
  expect(results).toEqual(proposals.map(({ commit }) => ({ kind: commit === tip ? 'landed' : 'stale' })));
});

test('a repeated push is landed, even after the branch has moved on', async () => {
  const job = await project();
  write(job.workspace.root, { a: 'a' });
  const proposal = await land(job);
  await landOtherJob(job, 'echo b > b');
  expect(await machine().push(job.target, proposal)).toEqual({ kind: 'landed' });
  expect(job.repo.commitsOn(BRANCH)).toBe(2);
});

test('a push whose response is lost counts as landed', async () => {
  const { repo, here, target, proposal } = await proposed();
  hook(repo, 'reference-transaction', '[ "$1" != committed ] || kill -9 $PPID');
  expect(await here.push(target, proposal)).toEqual({ kind: 'landed' });
});

test("a hook's refusal is passed on, and the hook sees none of the operator's secrets", async () => {
  const env = { ANTHROPIC_API_KEY: 'secret', GITHUB_TOKEN: 'secret', GIT_DIR: '/nowhere' };
  const { repo, here, target, proposal } = await proposed({ env });
  hook(repo, 'pre-receive', 'env > seen; echo Not on Fridays; exit 1');
  expect(await here.push(target, proposal)).toEqual({
    kind: 'refused',
    message: expect.stringContaining('Not on Fridays'),
  });
  expect(read(repo.path, '.git/seen')).not.toContain('secret');
});

test("uses the operator's git config to reach a repository, but not their hooks", async () => {
  const repo = makeRepo();
  const home = tempDir();
  const config = `[url "${await serve(repo.path)}"]\ninsteadOf = git://127.0.0.1:1/alias\n[core]\nhooksPath = ${home}\n`;
  write(home, { '.gitconfig': config });
  writeFileSync(join(home, 'pre-push'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
  const here = machine({ env: { HOME: home } });
  await landOtherJob({ here, target: await here.resolve({ repo: 'git://127.0.0.1:1/alias', branch: BRANCH }) }, '> a');
  expect(repo.changed(BRANCH)).toEqual(['a']);
});

test('a push to a read-only server is refused', async () => {
  const { repo, here, target, proposal } = await proposed();
  const readOnly = { ...target, repo: await serve(repo.path, { pushes: false }) };
  expect(await here.push(readOnly, proposal)).toMatchObject({ kind: 'refused' });
});

test('a held lock or a missing repository is unknown, and the push works later', async () => {
  const { repo, here, target, proposal } = await proposed();
  const lock = `.git/refs/heads/${BRANCH}.lock`;
  write(repo.path, { [lock]: '' });
  expect(await here.push(target, proposal)).toEqual({ kind: 'unknown', message: expect.stringContaining('.lock') });
  rmSync(join(repo.path, lock));

  const away = join(tempDir(), 'away');
  renameSync(repo.path, away);
  expect(await here.push(target, proposal)).toMatchObject({ kind: 'unknown' });
  renameSync(away, repo.path);
  expect(await here.push(target, proposal)).toEqual({ kind: 'landed' });
});

test.each(['updateInstead', 'ignore'])('refuses a checked-out branch under denyCurrentBranch=%s', async (setting) => {
  const { repo, here, target, proposal } = await proposed();
  repo.git('config', 'receive.denyCurrentBranch', setting);
  repo.git('worktree', 'add', '-b', BRANCH, tempDir());
  expect(await here.push(target, proposal)).toEqual({
    kind: 'refused',
    message: expect.stringContaining('checked out'),
  });
  expect(repo.commitsOn(BRANCH)).toBe(0);
});

test('the next job starts from a commit of many files that was pushed from this machine', async () => {
  const job = await project();
  await landOtherJob(job, 'for n in $(seq 150); do echo $n > file$n; done');
  const next = await job.here.open(job.target);
  expect(sh(next.root, 'git fsck --no-dangling; cat file150')).toBe('150\n');
});
