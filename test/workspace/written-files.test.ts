import { linkSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentsOf, machine, project, read, sh, write } from './harness.ts';

const FILES = { '.gitignore': '*.log\nbuild/\n', 'src/a': 'a\n', 'src/b': 'b\n', 'docs/c': 'c\n' };
const inScope = (path: string) => !path.startsWith('docs/');

test.each([{}, { '.gitattributes': '* text=auto eol=crlf\n' }])(
  'naming the written files gives the same snapshot as looking at all of them: %j',
  async (attributes) => {
    const { here, target, workspace: told } = await project({ ...FILES, ...attributes });
    const scanned = await here.open(target);
    const steps = [
      { 'src/a': 'edited\r\n', 'new/深い/"file" \n': 'new' },
      { 'src/a': 'again' },
      { 'x.log': 'ignored', 'build/out': 'ignored' },
      { 'src/.gitignore': 'secret\n' },
      { 'src/secret': 'ignored by the new rule', 'src/kept': 'kept' },
      { 'docs/c': 'out of scope', 'src/b': 'in scope' },
      { large: 'x'.repeat(300_000) },
      {},
    ];
    for (const files of steps) {
      for (const { root } of [told, scanned]) write(root, files);
      const [fast, full] = [
        await told.enforceScope(inScope, undefined, Object.keys(files)),
        await scanned.enforceScope(inScope),
      ];
      expect([fast.snapshot.id, fast.undone]).toEqual([full.snapshot.id, full.undone]);
      expect(told.isIgnored('x.log')).toBe(scanned.isIgnored('x.log'));
    }
    expect(contentsOf(told.root)).toEqual(contentsOf(scanned.root));
  },
);

test('no other file is looked at, until a snapshot is taken without names', async () => {
  const { workspace } = await project(FILES);
  write(workspace.root, { 'src/a': 'named', 'src/b': 'not named' });
  const { snapshot } = await workspace.enforceScope(undefined, undefined, ['src/a']);
  expect(await workspace.filesChanged(snapshot)).toEqual(['src/a']);
  expect(await workspace.filesChanged(await workspace.snapshot())).toEqual(['src/a', 'src/b']);
});

test('a named write keeps the executable bit, fills an empty folder, and reaches a hard link', async () => {
  const { workspace, target } = await project(FILES);
  const { root } = workspace;
  sh(root, 'chmod +x src/a; mkdir empty other; git commit -qam mode');
  linkSync(join(root, 'src/b'), join(root, 'twin'));
  await workspace.enforceScope(undefined);
  for (const files of [{ 'src/a': 'edited', 'empty/file': 'new' }, { twin: 'both' }]) {
    write(root, files);
    const { snapshot } = await workspace.enforceScope(undefined, undefined, Object.keys(files));
    expect(await workspace.snapshot(snapshot)).toBe(snapshot);
  }
  const resumed = await machine().open(target, await workspace.snapshot());
  expect(read(resumed.root, 'src/b')).toBe('both');
});

test('a write that made only its folder is saved as an empty folder', async () => {
  const { workspace } = await project(FILES);
  mkdirSync(join(workspace.root, 'half'));
  const { snapshot } = await workspace.enforceScope(undefined, undefined, ['half/done']);
  expect(await workspace.snapshot(snapshot)).toBe(snapshot);
});

test.each(['fresh', 'restored'])('the next job finds nothing of the named writes to a %s workspace', async (kind) => {
  const { here, target, workspace: first } = await project(FILES);
  const untouched = contentsOf(first.root);
  write(first.root, { 'from/snapshot': 'x' });
  const workspace = await here.open(target, kind === 'restored' ? await first.snapshot() : undefined);
  await workspace.addPrivate('.sluice/results.json', Buffer.from('private'));
  const files = { 'src/a': 'A\n', 'new/deep/file': 'x', 'build/out': 'x' };
  write(workspace.root, files);
  await workspace.close([...Object.keys(files), 'src/b/failed', 'docs']);

  const next = await here.open(target);
  expect(contentsOf(next.root)).toEqual(untouched);
  expect(sh(next.root, 'git status -s --ignored')).toBe('');
});
