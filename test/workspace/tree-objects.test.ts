import { randomBytes } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { privateGit } from '../../src/workspace/git/environment.ts';
import { writeLooseObject } from '../../src/workspace/git/loose-objects.ts';
import { GitObjectStore } from '../../src/workspace/git/object-store.ts';
import { tempDir } from '../support/temp.ts';

async function store(format = 'sha1') {
  const objects = await GitObjectStore.create(privateGit(process.env), join(tempDir(), 'git'), format);
  onTestFinished(() => objects.close());
  return objects;
}

test.each(['sha1', 'sha256'])('%s trees are edited, listed and compared as git does it', async (format) => {
  const objects = await store(format);
  const git = objects.git.with({ GIT_INDEX_FILE: join(objects.dir, 'index') });
  const id = (await objects.writeFile('x')).split(' ')[1];
  // These names sort differently as files and as folders, and one is not UTF-8.
  const path = fc.array(fc.constantFrom('a', 'a.b', 'a0', '\xff \n'), { minLength: 1, maxLength: 3 });
  const after = fc.constantFrom(null, ...['100644', '100755', '120000', '160000'].map((mode) => `${mode} ${id}`));
  const edit = fc.record({ path: path.map((parts) => parts.join('/')), after });

  let tree = await git.text(['write-tree']);
  for (const edits of fc.sample(fc.array(edit, { minLength: 6, maxLength: 12 }), { seed: 1, numRuns: 10 })) {
    const [before, edited] = [tree, await objects.edit(tree, edits)];
    await objects.editIndex(git, edits);
    tree = await git.text(['write-tree']);
    expect(edited).toBe(tree);
    const commit = await objects.commit(tree, await objects.tempCommit(before), 'Edit\n');
    expect([await objects.changes(before, commit)]).toEqual(await objects.changesOf([commit]));
  }
  const listed = Array.from(await objects.list(tree), ([path, entry]) => `${entry} 0\t${path}`);
  expect(listed).toEqual(await git.records(['ls-files', '--stage', '-z']));
  expect((await git.tryRun(['fsck', '--strict', '--no-dangling'])).code).toBe(0);
});

test('a mode that an old tool wrote is read as the standard one', async () => {
  const objects = await store();
  const entry = await objects.writeFile('x');
  const treeOf = (header, id) =>
    writeLooseObject(objects.dir, 'sha1', 'tree', Buffer.concat([Buffer.from(`${header}\0`), Buffer.from(id, 'hex')]));
  const tree = treeOf('040000 src', treeOf('100664 a', entry.split(' ')[1]));
  expect([...(await objects.list(tree))]).toEqual([['src/a', entry]]);
});

test('reads of any size are answered in order, around a missing object and after a close', async () => {
  const objects = await store();
  const texts = [0, 1, 300_000, 70_000, 2].map((size) => randomBytes(size).toString('latin1'));
  const files = await Promise.all(
    texts.map(async (text, n) => ({ path: `${n}`, after: await objects.writeFile(text) })),
  );
  const read = async () => Array.from((await objects.contents(files)).values(), (it) => it.toString('latin1'));

  const reads = Promise.allSettled([read(), objects.list('1'.repeat(40)), read()]);
  await objects.close();
  expect((await reads).map(({ value, reason }) => value ?? reason.message)).toEqual([
    texts,
    expect.stringContaining('lacks the object 1111'),
    texts,
  ]);
  expect(await read()).toEqual(texts);
});

test.each([
  ['is not a repository', process.env, 'not a git repository'],
  ['has no git to read it', { PATH: '/nowhere' }, 'ENOENT'],
])('a read fails with the reason if the folder %s', async (_, env, reason) => {
  const objects = await GitObjectStore.create(privateGit(env), join(tempDir(), 'git'), 'sha1');
  await rm(join(objects.dir, 'HEAD'));
  await expect(objects.list('1'.repeat(40))).rejects.toThrow(reason);
});
