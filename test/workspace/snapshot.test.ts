import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SnapshotTooLarge } from '../../src/workspace/errors.ts';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import { BRANCH, commitInfo, contentsOf, land, machine, project, read, sh, targetIn, write } from './harness.ts';

async function resumeElsewhere({ target, workspace }) {
  const snapshot = await workspace.snapshot();
  const resumed = await machine().open(target, snapshot);
  expect(await resumed.snapshot(snapshot)).toBe(snapshot);
  return resumed;
}

test('another machine gets the same bytes, modes, links and names', async () => {
  const job = await project({
    '.gitattributes': '* text=auto\n*.bat eol=crlf\n',
    'gone.txt': 'x',
    'was-file': 'x',
    'was-folder/a': 'x',
    'now-link/a': 'x',
    'emptied/a': 'x',
    'run.sh': 'x',
  });
  const { root } = job.workspace;
  sh(root, 'rm -r gone.txt was-file was-folder now-link emptied/a; chmod +x run.sh; mkdir -p empty/deeper');
  sh(root, 'ln -s /nowhere dangling; ln -s was-file now-link');
  const names = ['line\nbreak', '-rf', '*', '[id].tsx', ':(top)x', '中文/文件.txt', 'a\\b "c"\t', 'git~1', '__proto__'];
  write(root, Object.fromEntries(names.map((name) => [name, name])));
  write(root, { 'was-file/a': 'y', 'was-folder': 'y', bin: randomBytes(999), 'dos.txt': 'a\r\nb\n', 'x.bat': 'a\n' });
  // macOS refuses names that are not UTF-8.
  if (process.platform === 'linux') writeFileSync(Buffer.from(`${root}/caf\xe9`, 'latin1'), 'x');

  expect(contentsOf((await resumeElsewhere(job)).root)).toEqual(contentsOf(root));
});

test('sees each of several quick edits of the same size', async () => {
  const { workspace } = await project({ a: '0' });
  const ids = new Set();
  for (const content of '1234') {
    write(workspace.root, { a: content });
    ids.add((await workspace.snapshot()).id);
  }
  expect(ids.size).toBe(4);
});

test('saves ignored files only if they are tracked or force-added', async () => {
  const repo = makeRepo({ 'tracked.log': 'old' });
  repo.commit({ '.gitignore': '*.log\nbuild/\n' });
  const target = targetIn(repo);
  const workspace = await machine().open(target);
  const many = Object.fromEntries(Array.from({ length: 600 }, (_, n) => [`build/${n}/x`, 'x']));
  write(workspace.root, { ...many, 'tracked.log': 'new', 'x.log': 'x', 'build/forced': 'x', 'new/deep/a': 'x' });
  sh(workspace.root, 'git add -f build/forced');

  const saved = contentsOf((await resumeElsewhere({ target, workspace })).root);
  expect(Object.keys(saved).join(' ')).toBe('.gitignore build build/forced new new/deep new/deep/a tracked.log');
  expect(saved['tracked.log']).toBe('file new');
});

test('saves a nested repository as plain files, and leaves submodules as they were', async () => {
  const repo = makeRepo();
  repo.git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},vendor/lib`);
  repo.git('commit', '-m', 'Add a submodule');
  const here = machine();
  const target = targetIn(repo);
  const job = { here, target, workspace: await here.open(target) };
  sh(job.workspace.root, 'git clone -q . inner; echo x > inner/new; git add inner; git init -q bare; rm -r vendor');

  expect(read((await resumeElsewhere(job)).root, 'inner/new')).toBe('x\n');
  expect((await land(job)).files).toEqual(['inner/README.md', 'inner/new']);
  expect(repo.git('ls-tree', BRANCH, 'vendor/lib')).toContain('160000');
});

test("keeps the agent's commits, branches, tags, stash and index", async () => {
  const job = await project({ a: 'a\n', b: 'b\n', c: 'c\n' });
  sh(
    job.workspace.root,
    `echo 1 > a; git commit -qam one; git tag -a v1 -m v1; git checkout -qb 分支; git mv b moved; git commit -qm two
     echo 2 > a; git stash -q; echo 3 > a; git stash -q; git gc -q
     echo staged > a; git add a; echo unstaged > a; git rm -q --cached c`,
  );
  const view =
    'git status -sb; git log --all --format="%H %d"; git stash list -p; git diff --cached; git fsck --no-dangling';
  expect(sh((await resumeElsewhere(job)).root, view)).toBe(sh(job.workspace.root, view));
});

test('keeps a merge that the agent has not finished', async () => {
  const job = await project({ a: 'a\n' });
  sh(job.workspace.root, 'git branch other; echo 1 > a; git commit -qam 1; git checkout -q other; echo 2 > a');
  sh(job.workspace.root, `git commit -qam 2; git merge ${BRANCH} || true`);
  const { root } = await resumeElsewhere(job);
  expect(sh(root, 'git status -s')).toBe('UU a\n');
  expect(sh(root, 'git commit -qam merged; git log -1 --format=%P').split(' ')).toHaveLength(2);
});

test('changes its id only when something saved changes, and does not grow with the turns', async () => {
  const { workspace } = await project({ a: 'a', '.gitignore': '*.log' });
  const first = await workspace.snapshot();
  sh(workspace.root, 'touch a x.log; git status; git pack-refs --all');
  expect(await workspace.snapshot(first)).toBe(first);

  let last = first;
  for (let turn = 0; turn < 5; turn++) {
    write(workspace.root, { a: randomBytes(10_000) });
    last = await workspace.snapshot(last);
  }
  expect(last.data.length).toBeLessThan(12_000);
  sh(workspace.root, 'git add a');
  expect((await workspace.snapshot(last)).id).not.toBe(last.id);
});

test('stores a small edit of a large file as a delta, and names the file that is too large', async () => {
  const { workspace } = await project({ big: randomBytes(200_000).toString('hex') }, { maxSnapshotBytes: 20_000 });
  sh(workspace.root, 'echo more >> big; git commit -qam more; echo staged >> big; git add big; echo loose >> big');
  expect((await workspace.snapshot()).data.length).toBeLessThan(2000);

  write(workspace.root, { dump: randomBytes(500_000) });
  await expect(workspace.snapshot()).rejects.toThrow(SnapshotTooLarge);
  await expect(workspace.snapshot()).rejects.toThrow('dump (500000 bytes)');
});

test.each([{}, { '.gitattributes': '* text=auto\n' }])(
  'refuses a new file above the limit without reading it, unless setup made it or it was moved: %j',
  async (files) => {
    const big = randomBytes(50_000);
    const { workspace, here, target } = await project({ big, ...files }, { maxSnapshotBytes: 20_000 });
    write(workspace.root, { built: Buffer.alloc(50_000) });
    await workspace.recordSetupChanges();
    const afterSetup = await workspace.snapshot();

    // Reading this sparse file would take far longer than a test may.
    sh(workspace.root, 'truncate -s 500G dump');
    await expect(workspace.enforceScope(() => true)).rejects.toThrow('dump (536870912000 bytes)');
    expect(await workspace.enforceScope(() => false, afterSetup)).toEqual({ snapshot: afterSetup, undone: ['dump'] });

    sh(workspace.root, 'truncate -s 500G dump');
    await expect(workspace.snapshot()).rejects.toThrow(SnapshotTooLarge);
    sh(workspace.root, 'echo small > dump; mv big moved');
    expect(contentsOf((await here.open(target, await workspace.snapshot())).root)).toEqual(contentsOf(workspace.root));
  },
);

test.each([{}, { '.gitattributes': '* text=auto eol=crlf\n' }])(
  'refuses a tracked file that grew, and many files that are too much together, without reading them: %j',
  async (files) => {
    const { workspace } = await project({ log: 'a\n', empty: '', gone: 'x', ...files }, { maxSnapshotBytes: 20_000 });
    const [start, untouched] = [await workspace.snapshot(), contentsOf(workspace.root)];

    // These files hold only zeros, so they would fit if they were read and compressed.
    for (const script of ['rm gone; truncate -s 30000 log empty', 'truncate -s 10000 $(seq 20)']) {
      sh(workspace.root, script);
      await expect(workspace.enforceScope(() => true)).rejects.toThrow(SnapshotTooLarge);
      expect((await workspace.enforceScope(() => false, start)).snapshot).toBe(start);
      expect(contentsOf(workspace.root)).toEqual(untouched);
    }
  },
);

test('restore undoes later changes, keeps ignored files and follows no link', async () => {
  const { workspace } = await project({ '.gitignore': 'deps/\n', 'src/a': 'a' });
  const { root } = workspace;
  const start = contentsOf(root);
  const outside = tempDir();
  sh(root, 'echo edit > src/a; mkdir -p empty/inner');
  const snapshot = await workspace.snapshot();
  const saved = contentsOf(root);

  write(root, { 'deps/x': 'x', '.gitignore': 'hidden\n', hidden: 'x', 'new/.gitignore': 'y', 'new/y': 'y' });
  sh(root, `git init -q inner; git commit -qam later; rm -r src empty; ln -s ${outside} src; ln -s ${outside} empty`);
  sh(root, 'chmod 500 new');
  await workspace.restore(snapshot);
  const ignored = { deps: 'folder', 'deps/x': 'file x' };
  expect(contentsOf(root)).toEqual({ ...saved, ...ignored });
  expect(readdirSync(outside)).toEqual([]);
  expect(await workspace.snapshot(snapshot)).toBe(snapshot);

  await workspace.restore();
  expect(contentsOf(root)).toEqual({ ...start, ...ignored });
  expect(sh(root, 'git status -s')).toBe('');
});

test("the agent's hooks and config never run", async () => {
  const job = await project();
  const ran = join(tempDir(), 'ran');
  sh(
    job.workspace.root,
    `git init -q inner; echo x > inner/x; printf 'a\\r\\n' > a; echo '* filter=f diff=f merge=f' > .gitattributes
     for dir in .git inner/.git; do
       mkdir -p $dir/hooks
       for hook in post-index-change reference-transaction pre-push post-checkout; do
         printf '#!/bin/sh\\ntouch ${ran}' > $dir/hooks/$hook; chmod +x $dir/hooks/$hook
       done
       for key in core.fsmonitor filter.f.clean filter.f.smudge diff.f.command; do
         git config -f $dir/config $key 'touch ${ran}'
       done
     done`,
  );
  const snapshot = await job.workspace.snapshot();
  await job.here.diff(job.target, snapshot);
  expect(await job.workspace.prepare(snapshot, commitInfo('job_1'))).toMatchObject({
    kind: 'unstorable',
    cause: 'filter',
  });
  sh(job.workspace.root, "echo '* diff=f merge=f' > .gitattributes");
  await land(job);
  await job.workspace.restore(snapshot);
  expect(existsSync(ran)).toBe(false);
});

test.each([
  'rm -rf .git',
  'rm -rf .git; git init -q',
  'rm -rf .git; ln -s /nowhere .git',
  'echo junk > .git/index; echo junk > .git/config; echo junk > .git/HEAD',
  'echo junk > .git/index',
  'for f in index HEAD config packed-refs refs/heads/x objects/info/alternates; do rm -f .git/$f; mkfifo .git/$f; done',
  'echo 2 > b; git add b; for f in .git/objects/??/*; do rm -f $f; mkfifo $f; done',
  'echo 2 > b; git add b; for f in .git/objects/??/*; do rm -f $f; echo junk > $f; done',
  `echo ${'1'.repeat(40)} > .git/refs/heads/lost`,
  'mkdir -p x/.git/objects x/.git/refs; mkfifo x/.git/HEAD x/.gitignore x/.gitattributes pipe; echo x > x/x',
])('files and earlier commits survive: %s', async (damage) => {
  const job = await project();
  sh(job.workspace.root, 'echo 1 > a; git add a; git commit -qm mine');
  await job.workspace.snapshot();
  sh(job.workspace.root, `echo 2 > a; ${damage}`);
  const { root } = await job.here.open(job.target, await job.workspace.snapshot());
  expect(read(root, 'a')).toBe('2\n');
  expect(sh(root, 'git log -1 --format=%s')).toBe('mine\n');
});

test('a scratch folder starts empty, and has snapshots, a diff and any repository that the agent makes', async () => {
  const here = machine();
  const workspace = await here.open();
  expect(readdirSync(workspace.root)).toEqual([]);
  write(workspace.root, { 'a/b.txt': 'b\n', bin: Buffer.from([0, 1, 2]) });
  expect(readdirSync((await resumeElsewhere({ target: undefined, workspace })).root)).toEqual(['a', 'bin']);

  const applied = tempDir();
  write(workspace.root, { 'é.txt': 'e\n' });
  const patch = await here.diff(undefined, await workspace.snapshot());
  expect(patch.toString()).toContain('diff --git a/é.txt b/é.txt');
  write(applied, { patch });
  sh(applied, 'git apply patch; rm patch');
  expect(contentsOf(applied)).toEqual(contentsOf(workspace.root));

  sh(workspace.root, 'git init -q; git add .; git -c user.name=A -c user.email=a@example.com commit -qm first');
  const { root } = await resumeElsewhere({ target: undefined, workspace });
  expect(sh(root, 'git log --format=%s; git status -s')).toBe('first\n');
});

test('refuses a snapshot of a later format', async () => {
  const data = Buffer.from('sluice-snapshot 3 0\n');
  await expect(machine().open(undefined, { id: 'x', data })).rejects.toThrow('Upgrade this worker');
});
