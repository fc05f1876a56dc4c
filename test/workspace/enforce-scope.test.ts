import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { contentsOf, land, landOtherJob, machine, project, read, sh, write } from './harness.ts';

const inSrc = (path: string) => path.startsWith('src/');

test('undoes every kind of change outside the scope, and keeps the rest', async () => {
  const others = { edited: 'x', deleted: 'x', mode: 'x', linked: 'x', moved: 'x', 'lib/a': 'x', lock: 'old' };
  const { workspace } = await project({ 'src/a': 'a', ...others });
  const { root } = workspace;
  write(root, { lock: 'setup', generated: 'setup' });
  await workspace.recordSetupChanges();
  const before = contentsOf(root);

  sh(root, 'echo y > edited; rm deleted generated; chmod +x mode; ln -sf src/a linked; mv moved src/moved');
  sh(root, 'rm -r lib; ln -s src lib; mkdir -p new/deep; echo y > new/deep/新; echo y > lock; printf A > src/a');
  sh(root, 'git add -A');
  const { snapshot, undone } = await workspace.enforceScope(inSrc);

  expect(undone.join(' ')).toBe('deleted edited generated lib lib/a linked lock mode moved new/deep/新');
  expect(contentsOf(root)).toEqual({ ...before, 'src/a': 'file A', 'src/moved': 'file x' });
  expect(sh(root, 'git diff --cached --name-only --no-renames')).toBe('src/a\nsrc/moved\n');
  expect(await workspace.filesChanged(snapshot)).toEqual(['src/a', 'src/moved']);
  const again = await workspace.enforceScope(inSrc, snapshot);
  expect(again.undone).toEqual([]);
  expect(again.snapshot).toBe(snapshot);
});

test('out-of-scope ignore rules neither hide work nor expose ignored files', async () => {
  const { workspace } = await project({ '.gitignore': 'deps/\n', 'src/a.ts': 'a' });
  const { root } = workspace;
  const ignored = { 'deps/.gitignore': 'x', 'deps/big': 'x', 'venv/.gitignore': '*', 'venv/tool.ts': 'x' };
  write(root, { ...ignored, '.gitignore': 'hidden*\n', 'hidden.ts': 'x', 'hidden.txt': 'x' });
  write(root, { 'src/.gitignore': '*', 'src/new.ts': 'x' });
  const { snapshot, undone } = await workspace.enforceScope((path) => path.endsWith('.ts'));

  expect(undone).toEqual(['.gitignore', 'hidden.txt', 'src/.gitignore']);
  expect(await workspace.filesChanged(snapshot)).toEqual(['hidden.ts', 'src/new.ts']);
  expect(Object.keys(contentsOf(root))).toEqual(expect.arrayContaining(Object.keys(ignored)));
});

test('an ignored file that was added by force is unstaged, and stays', async () => {
  const { workspace } = await project({ '.gitignore': 'deps/\n' });
  write(workspace.root, { 'deps/x': 'installed' });
  sh(workspace.root, 'git add -f .');
  expect((await workspace.enforceScope(inSrc)).undone).toEqual(['deps/x']);
  expect(sh(workspace.root, 'git status -s; cat deps/x')).toBe('installed');
});

test('a huge out-of-scope file is undone whether it is untracked, staged or committed', async () => {
  const { workspace } = await project({ 'src/a': 'a' }, { maxSnapshotBytes: 20_000 });
  for (const command of ['true', 'git add -A', 'git add -A; git commit -qm all']) {
    write(workspace.root, { huge: randomBytes(50_000), 'src/a': command });
    sh(workspace.root, command);
    expect((await workspace.enforceScope(inSrc)).undone).toEqual(['huge']);
    expect(sh(workspace.root, 'git ls-files; ls; cat src/a')).toBe(`src/a\nsrc\n${command}`);
  }
});

test('allows the files that a merge left in conflict or moved the work to', async () => {
  const job = await project({ 'src/bin': '\0base', 'src/a': '1\n2\n3\n4\n5\n' });
  const { workspace } = job;
  sh(workspace.root, "printf '\\0mine' > src/bin; echo 6 >> src/a");
  await landOtherJob(job, "printf '\\0theirs' > src/bin; mv src/a renamed");
  await workspace.rebase();

  expect((await workspace.enforceScope((path) => path === 'src/a')).undone).toEqual([]);
  sh(workspace.root, 'rm src/bin.sluice-conflict');
  expect((await land(job)).files).toEqual(['renamed', 'src/bin']);
});

test('a file from setup that no snapshot holds any more goes back to the start', async () => {
  const { target, workspace } = await project({ lock: 'old' });
  write(workspace.root, { lock: 'setup' });
  await workspace.recordSetupChanges();
  write(workspace.root, { lock: 'agent' });

  const resumed = await machine().open(target, await workspace.snapshot());
  expect((await resumed.enforceScope(inSrc)).undone).toEqual(['lock']);
  expect(read(resumed.root, 'lock')).toBe('old');
});
