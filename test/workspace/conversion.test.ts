import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import {
  BRANCH,
  commitInfo,
  contentsOf,
  land,
  landOtherJob,
  machine,
  neverAborted,
  project,
  read,
  serve,
  sh,
  targetIn,
  write,
} from './harness.ts';
import { serveLfs } from './lfs-server.ts';

const COMMIT = 'git add -A; git -c user.name=T -c user.email=t@example.com commit -qm Change';
const ROT13 = 'tr A-Za-z N-ZA-Mn-za-m';
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
const lines = (...changed) =>
  Array.from({ length: 12 }, (_, n) => `${changed.includes(n) ? 'new' : 'old'} ${n}\n`).join('');

/** Each kind of conversion: how a user sets it up, and the bytes of a text in its working form. */
const KINDS = {
  'line endings': { setup: 'echo "*.dat eol=crlf" > .gitattributes', form: (text) => text.replaceAll('\n', '\r\n') },
  'core.autocrlf': { setup: 'git config core.autocrlf true', form: (text) => text.replaceAll('\n', '\r\n') },
  encoding: { setup: 'echo "*.dat text working-tree-encoding=UTF-16LE-BOM" > .gitattributes', form: utf16 },
  'a filter script': {
    setup: `echo '${ROT13}' > rot.sh; git config filter.rot.clean 'sh rot.sh'; git config filter.rot.smudge 'sh rot.sh'
            echo "*.dat filter=rot" > .git/info/attributes`,
  },
  'git-crypt': { setup: 'git-crypt init; echo "*.dat filter=git-crypt" > .gitattributes' },
  LFS: { setup: 'git lfs install --local; git lfs track "*.dat"' },
};

async function projectWith({ setup, form = (text) => text }, options?) {
  const repo = makeRepo();
  sh(repo.path, setup);
  write(repo.path, { 'a.dat': form(lines()), 'b.dat': form('b\n') });
  sh(repo.path, `${COMMIT}; rm *.dat README.md; git checkout -q .`);
  const here = machine(options);
  const target = targetIn(repo);
  const workspace = await here.open(target);
  const put = (root, name, text) => write(root, { [name]: form(text) });
  const holds = (root, name, text) => expect(readFileSync(join(root, name))).toEqual(Buffer.from(form(text)));
  return { repo, here, target, workspace, put, holds };
}

const prepare = async (workspace) => workspace.prepare(await workspace.snapshot(), commitInfo('job_1'));

describe.each(Object.entries(KINDS))('%s', (_, kind) => {
  test('a workspace holds what git checkout gives, resumes elsewhere, and lands what git add stores', async () => {
    const job = await projectWith(kind);
    const { repo, workspace, target, put } = job;
    expect(contentsOf(workspace.root)).toEqual(contentsOf(repo.path));
    expect(sh(workspace.root, 'git status -s')).toBe('');

    for (const root of [workspace.root, repo.path]) {
      put(root, 'a.dat', lines(0));
      put(root, 'deep/new.dat', 'new\n');
    }
    const snapshot = await workspace.snapshot();
    expect(await workspace.filesChanged(snapshot)).toEqual(['a.dat', 'deep/new.dat']);
    const elsewhere = machine();
    const resumed = await elsewhere.open(target, snapshot);
    expect(contentsOf(resumed.root)).toEqual(contentsOf(repo.path));
    expect(await resumed.snapshot(snapshot)).toBe(snapshot);

    await land({ here: elsewhere, target, workspace: resumed });
    sh(repo.path, `rm -r a.dat deep; git checkout -qf ${BRANCH}`);
    expect(contentsOf(repo.path)).toEqual(contentsOf(workspace.root));
    expect(sh(repo.path, 'git add --renormalize .; git write-tree')).toBe(repo.git('rev-parse', `${BRANCH}^{tree}`));
  });

  test('a file that is undone, rewritten as it was, or restored by the agent’s git keeps its working form', async () => {
    const { workspace, put, holds } = await projectWith(kind);
    const start = await workspace.snapshot();
    put(workspace.root, 'a.dat', 'out of scope\n');
    put(workspace.root, 'b.dat', 'b\n');
    expect(await workspace.enforceScope(() => false, start)).toEqual({ snapshot: start, undone: ['a.dat'] });
    holds(workspace.root, 'a.dat', lines());

    sh(workspace.root, 'rm a.dat; git checkout -q a.dat');
    expect((await workspace.enforceScope(undefined, start)).snapshot).toBe(start);
    holds(workspace.root, 'a.dat', lines());
  });

  test('a conflict, a child’s work and a revert all come in the working form', async () => {
    const job = await projectWith(kind);
    const { here, target, workspace, put, holds } = job;
    const base = await workspace.snapshot();
    const child = await here.open(target, base);
    put(child.root, 'a.dat', lines(11));
    put(workspace.root, 'b.dat', 'mine\n');
    expect(await workspace.mergeChild(base, await child.snapshot())).toEqual([]);
    holds(workspace.root, 'a.dat', lines(11));

    const otherJob = await here.open(target);
    put(otherJob.root, 'b.dat', 'theirs\n');
    put(otherJob.root, 'c.dat', 'c\n');
    const { commit } = await land({ here, target, workspace: otherJob }, 'job_rival');
    expect(await workspace.rebase()).toContain('b.dat');
    holds(workspace.root, 'a.dat', lines(11));
    holds(workspace.root, 'c.dat', 'c\n');
    const copy = 'b.dat.other.sluice-conflict';
    if (kind.form) expect(read(workspace.root, 'b.dat').replaceAll('\0', '')).toMatch(/<<<<<<<.*theirs.*mine/s);
    else expect([read(workspace.root, 'b.dat'), read(workspace.root, copy)]).toEqual(['mine\n', 'theirs\n']);
    expect(await prepare(workspace)).toMatchObject({ kind: 'conflict' });

    const revert = await here.prepareRevert(target, [commit], commitInfo('job_rival'));
    await here.push(target, revert.proposal);
    holds((await here.open(target, revert.snapshot)).root, 'b.dat', 'theirs\n');
    holds((await here.open(target)).root, 'b.dat', 'b\n');
  });
});

test('a parent and its child can edit different lines of a converted file', async () => {
  const { here, target, workspace, put, holds } = await projectWith(KINDS.LFS);
  const base = await workspace.snapshot();
  const child = await here.open(target, base);
  put(child.root, 'a.dat', lines(11));
  put(workspace.root, 'a.dat', lines(0));
  expect(await workspace.mergeChild(base, await child.snapshot())).toEqual([]);
  holds(workspace.root, 'a.dat', lines(0, 11));
});

test('an old version that the agent’s git restores is not filtered twice', async () => {
  const job = await projectWith(KINDS['git-crypt']);
  await landOtherJob(job, 'rm a.dat; echo newer > b.dat');
  const workspace = await job.here.open(job.target);
  sh(workspace.root, 'git checkout -q HEAD~1 a.dat b.dat');
  await workspace.enforceScope(undefined);
  job.holds(workspace.root, 'b.dat', 'b\n');
  await land({ ...job, workspace });
  expect(job.repo.git('diff', '--name-only', 'main', BRANCH)).toBe('');
});

test('a filter that the branch gained while the job ran applies to its files', async () => {
  const job = await projectWith(KINDS['a filter script']);
  write(job.workspace.root, { 'new.env': 'secret\n' });
  await landOtherJob(job, 'echo "*.env filter=rot" > .gitattributes');
  expect((await land(job)).files).toEqual(['new.env']);
  expect(job.repo.read(BRANCH, 'new.env')).toBe('frperg\n');
});

test('a file whose filter the job changes is converted again, unless it is out of scope', async () => {
  const job = await projectWith(KINDS.LFS);
  const { repo, workspace } = job;
  await landOtherJob(job, 'echo plain > c.bin');
  await workspace.rebase();
  const retrack = () => write(workspace.root, { '.gitattributes': 'a.dat filter=lfs\n*.bin filter=lfs\n' });
  retrack();
  expect((await workspace.enforceScope((path) => path !== 'c.bin')).undone).toEqual(['.gitattributes']);

  retrack();
  await landOtherJob(job, 'echo other > other.txt', 'job_other');
  await workspace.rebase();
  expect((await land(job)).files).toEqual(['.gitattributes', 'b.dat', 'c.bin']);
  expect([repo.read(BRANCH, 'b.dat'), repo.read(BRANCH, 'c.bin')]).toEqual(['b\n', expect.stringMatching(/^version/)]);
});

test('a filter never runs a script that the agent wrote', async () => {
  const job = await projectWith(KINDS['a filter script']);
  const ran = join(tempDir(), 'ran');
  write(job.workspace.root, { 'rot.sh': `touch ${ran}; cat`, '.gitattributes': 'rot.sh filter=rot', 'b.dat': 'c\n' });
  await land(job);
  await job.here.open(job.target);
  expect(job.repo.read(BRANCH, 'b.dat')).toBe('p\n');
  expect(existsSync(ran)).toBe(false);
});

test.each([
  ['is not defined', 'true', /new\.env needs the git filter "vault"/],
  [
    'fails, though it is not required',
    'git config filter.vault.clean "echo sealed >&2; false"',
    /sealed.*'vault' failed/s,
  ],
])('nothing lands if the filter %s, and the work lands once it does', async (_, setup, message) => {
  const job = await project({ '.gitattributes': '*.env filter=vault\n' });
  await job.workspace.close();
  sh(job.repo.path, setup);
  const workspace = await job.here.open(job.target);
  write(workspace.root, { 'new.env': 'secret\n' });
  expect(await prepare(workspace)).toEqual({
    kind: 'unstorable',
    cause: 'filter',
    message: expect.stringMatching(message),
  });

  job.repo.git('config', 'filter.vault.clean', ROT13);
  await land({ ...job, workspace: await job.here.open(job.target, await workspace.snapshot()) });
  expect(job.repo.read(BRANCH, 'new.env')).toBe('frperg\n');
});

test('a file in the wrong encoding is saved, and the agent is asked to fix it', async () => {
  const { workspace } = await projectWith({
    setup: 'echo "*.dat working-tree-encoding=UTF-16" > .gitattributes',
    form: utf16,
  });
  write(workspace.root, { 'b.dat': 'plain\n' });
  expect(await prepare(workspace)).toMatchObject({ cause: 'content', message: expect.stringContaining('b.dat') });
});

test('a file whose conversion does not round-trip is no change', async () => {
  const repo = makeRepo({ 'mixed.txt': 'a\r\nb\n' });
  sh(repo.path, 'echo "*.txt text eol=crlf" > .gitattributes; git add .gitattributes');
  repo.git('commit', '-m', 'Attributes');
  const here = machine();
  const workspace = await here.open(targetIn(repo));
  const { snapshot, undone } = await workspace.enforceScope(() => false);
  expect([undone, await workspace.filesChanged(snapshot)]).toEqual([[], []]);
});

test('a reused folder is converted again when the attributes have changed', async () => {
  const job = await project({ 'a.txt': 'a\n' });
  await landOtherJob(job, 'echo "*.txt eol=crlf" > .gitattributes');
  // Git would rewrite a file from the same second as its index anyway.
  sh(job.workspace.root, 'touch -d tomorrow ../index');
  await job.workspace.close();
  expect(read((await job.here.open(job.target)).root, 'a.txt')).toBe('a\r\n');
});

test('a snapshot of format 1 holds edits of the stored form, and they land as they would have', async () => {
  const job = await projectWith(KINDS.encoding);
  write(job.workspace.root, { 'b.dat': 'é\n' });
  const { id, data } = await job.workspace.snapshot();
  const old = { id: `${id}-old`, data: Buffer.concat([Buffer.from('sluice-snapshot 1'), data.subarray(17)]) };
  const workspace = await job.here.open(job.target, old);
  job.holds(workspace.root, 'b.dat', 'é\n');
  await job.here.push(job.target, (await workspace.prepare(old, commitInfo('job_1'))).proposal);
  expect(job.repo.read(BRANCH, 'b.dat')).toBe('é\n');
});

describe('Git LFS', () => {
  test('a file that is larger than the user’s copy is stored whole, and an edited pointer is refused', async () => {
    const job = await projectWith(KINDS.LFS);
    const large = 'x'.repeat(200_000);
    write(job.workspace.root, { 'b.dat': large });
    await land(job);
    expect(read((await machine().open(job.target)).root, 'b.dat')).toBe(large);

    const workspace = await job.here.open(job.target);
    sh(workspace.root, 'git show HEAD:a.dat > a.dat; echo more >> a.dat');
    expect(await workspace.prepare(await workspace.snapshot(), commitInfo('job_2'))).toMatchObject({
      cause: 'content',
    });
  });

  test('a moved file may be larger than a snapshot, and is read once it leaves LFS', async () => {
    const job = await projectWith(KINDS.LFS, { maxSnapshotBytes: 20_000 });
    const large = randomBytes(50_000);
    write(job.repo.path, { 'large.dat': large });
    sh(job.repo.path, COMMIT);
    const target = targetIn(job.repo);
    const first = await job.here.open(target);
    sh(first.root, 'mkdir to; mv large.dat b.dat to/; echo new > c.dat');

    const workspace = await job.here.open(target, await first.snapshot());
    expect(large.equals(readFileSync(join(workspace.root, 'to/large.dat')))).toBe(true);
    write(workspace.root, { 'to/.gitattributes': 'b.dat -filter\n' });
    await land({ here: job.here, target, workspace });
    expect(job.repo.read(BRANCH, 'to/large.dat')).toBe(job.repo.read('main', 'large.dat'));
    expect(job.repo.read(BRANCH, 'to/b.dat')).toBe('b\n');
  });

  test('objects come from and go to the server that the base names, whatever an agent writes', async () => {
    const [server, other] = [await serveLfs(), await serveLfs()];
    const repo = makeRepo({
      '.gitattributes': '*.dat filter=lfs -text\n',
      '.lfsconfig': `[lfs]\nurl = ${server.url}\n`,
      'a.dat': server.add('one\n'),
    });
    const here = machine();
    const target = await here.resolve({ repo: await serve(repo.path), branch: BRANCH });
    const workspace = await here.open(target);
    expect(read(workspace.root, 'a.dat')).toBe('one\n');
    write(workspace.root, { 'a.dat': 'two\n', '.lfsconfig': `[lfs]\nurl = ${other.url}\n` });
    await land({ here, target, workspace });

    expect(server.contents()).toEqual(['one\n', 'two\n']);
    expect(read((await machine().open(target)).root, 'a.dat')).toBe('two\n');
    expect(other.requests).toEqual([]);
  });

  test('without git-lfs, other work lands, and the machine says what it lacks', async () => {
    const bin = tempDir();
    for (const name of ['git', 'sh']) symlinkSync(sh('/', `command -v ${name}`).trim(), join(bin, name));
    const job = await projectWith(KINDS.LFS, { env: { PATH: bin } });
    const lacks = [expect.stringMatching(/^a\.dat is stored in Git LFS, and git-lfs is not on PATH/)];
    expect(await job.here.unmetRequirements(job.target, neverAborted)).toEqual(lacks);
    expect(await job.workspace.unmetRequirements()).toEqual(lacks);

    write(job.workspace.root, { 'other.txt': 'x' });
    expect(await prepare(job.workspace)).toMatchObject({ kind: 'ready' });
    write(job.workspace.root, { 'new.dat': 'x' });
    expect(await prepare(job.workspace)).toMatchObject({
      cause: 'filter',
      message: expect.stringContaining('git-lfs'),
    });
  });
});

test('a filter whose program is missing is named', async () => {
  const job = await project({ '.gitattributes': '*.nb filter=strip\n*.x filter=fine\n', 'a.nb': '', 'a.x': '' });
  sh(job.repo.path, 'git config filter.strip.clean "no-such-stripper -t"; git config filter.fine.clean cat');
  expect(await job.here.unmetRequirements(job.target, neverAborted)).toEqual([
    expect.stringMatching(/a\.nb.*no-such-stripper/),
  ]);
});
