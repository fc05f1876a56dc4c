import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import { BRANCH, contentsOf, land, landOtherJob, machine, project, read, sh, write } from './harness.ts';

const RESULTS = '.sluice/results.md';

test('a private file stays with its workspace, whatever the agent does with git', async () => {
  const job = await project({ a: 'a' });
  const { here, target, workspace } = job;
  const { root } = workspace;
  const untouched = await workspace.snapshot();
  await workspace.addPrivate(RESULTS, Buffer.from('secret'));
  expect(sh(root, 'git status -s')).toBe('');
  expect(await workspace.snapshot(untouched)).toBe(untouched);

  sh(root, "echo '!*' > .gitignore; git add -f .; git commit -qm all; git rm -q --cached a");
  const { snapshot, undone } = await workspace.enforceScope((path) => path === '.gitignore');
  expect(undone).toEqual([]);
  const elsewhere = await machine().open(target, snapshot);
  expect(sh(elsewhere.root, 'ls -A; git cat-file --batch-all-objects --batch')).not.toMatch(/secret|\.sluice/);

  sh(root, 'rm -r .sluice');
  await workspace.restore();
  write(root, { a: 'mine' });
  await landOtherJob(job, 'echo b > b');
  await workspace.rebase();
  expect([read(root, RESULTS), sh(root, 'git status -s')]).toEqual(['secret', ' M a\n']);
  expect((await land(job)).files).toEqual(['a']);

  await workspace.close();
  expect(readdirSync((await here.open(target)).root).sort()).toEqual(['.git', 'a', 'b']);
});

test('a private file neither replaces a saved one nor leaves the workspace', async () => {
  const { workspace } = await project({ a: 'a' });
  const outside = tempDir();
  sh(workspace.root, `ln -s ${outside} .sluice`);
  for (const path of ['a', RESULTS]) {
    await expect(workspace.addPrivate(path, Buffer.from('x'))).rejects.toThrow('in its way');
  }
  await expect(workspace.addPrivate('../a', Buffer.from('x'))).rejects.toThrow('not a plain path');
  expect([read(workspace.root, 'a'), readdirSync(outside)]).toEqual(['a', []]);
});

test('copies the ignored files that .worktreeinclude lists, and saves none of them', async () => {
  const outside = tempDir();
  const repo = makeRepo({ '.gitignore': '.env*\ntools/\n*.key\n', '.worktreeinclude': '.env\ntools/\nloose\n*.key\n' });
  sh(repo.path, `ln -s ${outside} linked`);
  const base = repo.commit({});
  sh(repo.path, 'rm linked');
  write(repo.path, { '.env': 'secret', '.env.other': 'x', loose: 'x', 'tools/新 [1]': 'run', 'linked/a.key': 'x' });
  sh(repo.path, 'chmod +x tools/*; ln -s ../.env tools/link; git rm -q --cached linked');

  const here = machine();
  const workspace = await here.open(await here.resolve({ repo: repo.path, base, branch: BRANCH }));
  const { '.gitignore': _rules, '.worktreeinclude': _list, ...rest } = contentsOf(workspace.root);
  expect(rest).toEqual({
    '.env': 'file secret',
    linked: `link ${outside}`,
    tools: 'folder',
    'tools/link': 'link ../.env',
    [Buffer.from('tools/新 [1]').toString('latin1')]: 'program run',
  });
  expect(readdirSync(outside)).toEqual([]);

  expect(sh(workspace.root, 'rm .gitignore; git status -s; git add -f .')).toBe(' D .gitignore\n');
  expect(await workspace.filesChanged(await workspace.snapshot())).toEqual(['.gitignore']);
});
