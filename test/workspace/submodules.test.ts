import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveUrl } from '../../src/workspace/submodules/sources.ts';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import { BRANCH, commitInfo, contentsOf, land, machine, neverAborted, read, serve, sh, write } from './harness.ts';

function addSubmodule(repo, url, path) {
  repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', url, path);
  repo.commit({});
}

/** A repository with the submodule `vendor/lib`, which has the submodule `inner`. Both have relative URLs. */
function superproject() {
  const [inner, library, repo] = [
    makeRepo({ 'i.h': 'i\n' }),
    makeRepo({ 'lib.h': 'f\n', '.gitignore': '*.o\n' }),
    makeRepo(),
  ];
  addSubmodule(library, `../${basename(inner.path)}`, 'inner');
  library.git('tag', '-a', 'v3', '-m', 'Release');
  addSubmodule(repo, `../${basename(library.path)}`, 'vendor/lib');
  return { inner, library, repo };
}

async function jobOn(repo) {
  const here = machine();
  const target = await here.resolve({ repo, branch: BRANCH });
  return { here, target, workspace: await here.open(target) };
}

test.each([
  ['a checkout', ({ repo }) => repo.path],
  ['a clone that has not fetched them', ({ repo }) => sh(tempDir(), `git clone -q ${repo.path} .; pwd -P`).trim()],
  ['a URL', ({ repo }) => serve(repo.path)],
])('submodules are checked out from %s', async (_, addressOf) => {
  const { here, target, workspace } = await jobOn(await addressOf(superproject()));
  expect([read(workspace.root, 'vendor/lib/lib.h'), read(workspace.root, 'vendor/lib/inner/i.h')]).toEqual([
    'f\n',
    'i\n',
  ]);
  const usual = 'git submodule -q update --init --recursive; git status -s; git -C vendor/lib describe';
  expect(sh(workspace.root, usual)).toBe('v3\n');
  expect(await here.unmetRequirements(target, neverAborted)).toEqual([]);
});

test('changes in a submodule are undone, apart from ignored files and what setup wrote', async () => {
  const job = await jobOn(superproject().repo.path);
  const { root } = job.workspace;
  write(root, { 'vendor/lib/generated.h': 'g' });
  await job.workspace.recordSetupChanges();
  write(root, { 'vendor/lib/lib.o': 'o' });
  const before = contentsOf(join(root, 'vendor'));
  sh(root, 'cd vendor/lib; echo x > lib.h; git commit -qam Edit; echo x > new.h; rm inner/i.h');

  const { snapshot, undone } = await job.workspace.enforceScope(undefined);
  expect(undone).toEqual(['vendor/lib/inner/i.h', 'vendor/lib/lib.h', 'vendor/lib/new.h']);
  expect(contentsOf(join(root, 'vendor'))).toEqual(before);
  expect(sh(root, 'git -C vendor/lib describe')).toBe('v3\n');

  const resumed = await machine().open(job.target, snapshot);
  const prepared = await resumed.prepare(snapshot, commitInfo('job_1'));
  expect(prepared).toEqual({ kind: 'empty', submoduleEdits: expect.arrayContaining(undone) });
  write(root, { 'a.c': 'x' });
  expect((await land(job)).files).toEqual(['a.c']);
});

test('new files in a submodule stay if the superproject ignores them, unless it only ignores the whole folder', async () => {
  const { repo } = superproject();
  repo.commit({ 'vendor/.gitignore': '/lib/out\n' });
  repo.commit({ '.gitignore': 'vendor/\n__pycache__/\n/top.h\nlib.h' });
  const { workspace } = await jobOn(repo.path);
  const library = join(workspace.root, 'vendor/lib');
  write(library, { '__pycache__/a.pyc': 'x', 'inner/__pycache__/b.pyc': 'x', out: 'x' });
  const built = contentsOf(library);
  write(library, { 'top.h': 'x', 'lib.h': 'x', 'hidden.h': 'x' });
  sh(workspace.root, 'printf "\\nhidden.h" >> .gitignore');

  expect((await workspace.enforceScope(undefined)).undone).toEqual(
    ['hidden.h', 'lib.h', 'top.h'].map((name) => `vendor/lib/${name}`),
  );
  expect(contentsOf(library)).toEqual(built);
});

test('no part of moving or removing a submodule lands, but a new URL does', async () => {
  const job = await jobOn(superproject().repo.path);
  const { workspace } = job;
  const before = contentsOf(workspace.root);
  for (const [command, reported] of [
    ['git mv vendor/lib moved', ['.gitmodules', 'moved', 'vendor/lib']],
    ['mv vendor/lib tmp; rmdir vendor; mv tmp vendor', ['vendor', 'vendor/lib']],
    ['git rm -qf vendor/lib', ['.gitmodules', 'vendor/lib']],
    ['mv vendor/lib moved; git add -A', ['moved', 'vendor/lib']],
    ['rm .gitmodules', ['.gitmodules']],
  ]) {
    sh(workspace.root, command);
    expect((await workspace.enforceScope(undefined)).undone, command).toEqual(expect.arrayContaining(reported));
    expect([contentsOf(workspace.root), sh(workspace.root, 'git status -s')], command).toEqual([before, '']);
  }
  sh(workspace.root, 'git config -f .gitmodules submodule.vendor/lib.url ../renamed');
  expect((await workspace.enforceScope(undefined)).undone).toEqual([]);
  expect((await land(job)).files).toEqual(['.gitmodules']);
});

test('a restore undoes what verify wrote in a submodule, and keeps what setup wrote', async () => {
  const { workspace } = await jobOn(superproject().repo.path);
  const snapshot = await workspace.snapshot();
  write(workspace.root, { 'vendor/lib/generated.h': 'setup' });
  await workspace.restore(snapshot, { afterSetup: true });
  write(workspace.root, { 'vendor/lib/lib.h': 'verify' });
  await workspace.restore(snapshot);
  expect(sh(workspace.root, 'cat vendor/lib/lib.h vendor/lib/generated.h')).toBe('f\nsetup');
});

test('a link in a submodule’s place is not followed', async () => {
  const { workspace } = await jobOn(superproject().repo.path);
  const outside = tempDir();
  write(outside, { 'lib/precious': 'x' });
  sh(workspace.root, `rm -rf vendor; ln -s ${outside} vendor`);
  await workspace.enforceScope(undefined);
  expect(contentsOf(outside)).toEqual({ lib: 'folder', 'lib/precious': 'file x' });
  expect(read(workspace.root, 'vendor/lib/lib.h')).toBe('f\n');
});

test('a submodule follows the branch when the work moves onto a new tip', async () => {
  const { repo, library } = superproject();
  const { workspace } = await jobOn(repo.path);
  const commit = library.commit({ 'lib.h': 'g\n' });
  sh(repo.path, `git checkout -qb ${BRANCH}; git update-index --cacheinfo 160000,${commit},vendor/lib`);
  repo.git('commit', '-m', 'Upgrade');
  await workspace.rebase();
  expect(read(workspace.root, 'vendor/lib/lib.h')).toBe('g\n');
  expect((await workspace.enforceScope(undefined)).undone).toEqual([]);
});

test('the files of a submodule that the branch has removed do not become the job’s work', async () => {
  const { repo } = superproject();
  const job = await jobOn(repo.path);
  write(job.workspace.root, { 'a.c': 'x' });
  sh(repo.path, `git checkout -qb ${BRANCH}; git rm -q vendor/lib`);
  repo.git('commit', '-m', 'Remove');
  repo.git('checkout', 'main');
  await job.workspace.rebase();
  expect((await land(job)).files).toEqual(['a.c']);
});

test('a submodule whose checkout fails stays empty, and what is written there is undone', async () => {
  const repo = makeRepo();
  addSubmodule(repo, makeRepo({ '.gitattributes': '*.h filter=vault\n', 'lib.h': 'f\n' }).path, 'lib');
  sh(repo.path, 'cd lib; git config filter.vault.smudge false; git config filter.vault.required true');
  const { workspace } = await jobOn(repo.path);
  expect(await workspace.unmetRequirements()).toEqual([expect.stringMatching(/submodule lib .*vault/s)]);
  write(workspace.root, { 'lib/setup.h': 's' });
  await workspace.recordSetupChanges();
  write(workspace.root, { 'lib/stub.h': 'x', 'lib/setup.h': 'x' });
  expect((await workspace.enforceScope(undefined)).undone).toEqual(['lib/setup.h', 'lib/stub.h']);
  expect(contentsOf(join(workspace.root, 'lib'))).toEqual({ 'setup.h': 'file s' });
});

test('a child’s edit of an empty submodule, or of its commit, is undone and counts for its parent', async () => {
  const repo = makeRepo();
  addSubmodule(repo, makeRepo().path, 'lib');
  repo.git('config', 'submodule.lib.update', 'none');
  const { here, target, workspace } = await jobOn(repo.path);
  const child = await here.open(target);
  write(child.root, { 'lib/stub.h': 'x' });
  sh(child.root, `git update-index --cacheinfo 160000,${target.base_commit},lib`);
  await workspace.mergeChild(undefined, (await child.enforceScope(undefined)).snapshot);
  const prepared = await workspace.prepare(await workspace.snapshot(), commitInfo('job_1'));
  expect(prepared).toEqual({ kind: 'empty', submoduleEdits: ['lib/stub.h', 'lib'] });
});

test('a submodule that cannot be fetched stays empty, and the reason is given', async () => {
  const repo = makeRepo();
  addSubmodule(repo, makeRepo().path, 'local');
  addSubmodule(repo, makeRepo().path, 'skipped');
  addSubmodule(repo, makeRepo().path, 'gone');
  sh(
    repo.path,
    'git config -f .gitmodules submodule.skipped.update none; git config -f .gitmodules submodule.gone.url ../gone',
  );
  repo.commit({});

  const { here, target, workspace } = await jobOn(await serve(repo.path));
  expect(['local', 'skipped', 'gone'].flatMap((path) => readdirSync(join(workspace.root, path)))).toEqual([]);
  const unmet = [
    expect.stringMatching(/submodule gone cannot be fetched.*ls-remote/s),
    expect.stringMatching(/submodule local .*no URL/),
  ];
  expect(await workspace.unmetRequirements()).toEqual(unmet);
  expect(await here.unmetRequirements(target, neverAborted)).toEqual(unmet);
});

test.each([
  ['../b.git', 'https://host/org/a.git', 'https://host/org/b.git'],
  ['../../x/b', 'https://host/org/a/', 'https://host/x/b'],
  ['./b', '/srv/a', '/srv/a/b'],
  ['../b', 'git@host:a.git', 'git@host:b'],
  ['../../x/b', 'git@host:org/a', 'git@host:x/b'],
  ['https://other/b', '/srv/a', 'https://other/b'],
])('%s beside %s is %s', (url, superproject, resolved) => {
  expect(resolveUrl(url, superproject)).toBe(resolved);
});
