import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pruneCopy, syncCopy } from '../../src/setup-cache/copy.ts';
import { tempDir } from '../support/temp.ts';
import { contentsOf, neverAborted, sh } from '../workspace/harness.ts';

const INSTALL = `
  mkdir -p w/deps/a/lib w/deps/b/lib w/deps/-c w/deps/empty w/deps/locked
  echo a > w/deps/a/lib/index; echo b > w/deps/b/lib/index; echo c > w/deps/-c/数据; echo d > w/deps/locked/file
  echo run > w/deps/a/tool; chmod 750 w/deps/a/tool; chmod 555 w/deps/locked; ln -s a/tool w/deps/link
  find . -type f -exec touch -t 202001010000 {} +; touch -d 2020-01-01T00:00:00.9999 w/deps`;

const describe = (root) => [contentsOf(root), sh(root, "find . -printf '%p %m %Ts\\n' | sort")];

async function copied(install = INSTALL) {
  const [original, dir] = [tempDir(), tempDir()];
  sh(original, install);
  // Sync twice, so that the files' change times are older than their record, as in any real install.
  await syncCopy(original, dir, neverAborted);
  return { original, dir, copy: await syncCopy(original, dir, neverAborted) };
}

test.each([
  ['nothing', 'true'],
  ['a rewrite that keeps the size and the time', 'echo x > a/lib/index; touch -t 202001010000 a/lib/index'],
  ['new files', 'mkdir .cache; touch .cache/x a/lib/new empty/new'],
  ['deletions', 'rm -r a/lib link empty ./-c'],
  ['modes', 'chmod 600 a/tool; chmod 0 b; chmod 755 locked'],
  ['swapped folders', 'mv a/lib tmp; mv b/lib a/lib; mv tmp b/lib'],
  ['a folder in place of a file', 'rm a/tool; mkdir a/tool'],
  ['a link in place of a folder', 'rm -r a; ln -s b a'],
  ['a name that is not UTF-8', `touch "a/$(printf '\\377')"`],
  ['the loss of everything', 'cd ..; chmod -R u+w deps; rm -r deps'],
])('a copy equals its original again after %s', async (_, damage) => {
  const { original, dir, copy } = await copied();
  const expected = describe(original);
  sh(join(copy, 'w/deps'), damage);
  await pruneCopy(dir);
  await syncCopy(original, dir, neverAborted);
  expect(describe(copy)).toEqual(expected);
  expect(describe(original)).toEqual(expected);
});

test('a repair leaves untouched files where they are', async () => {
  const { original, dir, copy } = await copied();
  const changedAt = () => statSync(join(copy, 'w/deps/b/lib/index')).ctimeMs;
  const before = changedAt();
  sh(copy, 'rm -r w/deps/a; touch w/deps/b/lib/new');
  await syncCopy(original, dir, neverAborted);
  expect(changedAt()).toBe(before);
});

test('names that are not UTF-8 are copied and repaired', async () => {
  const name = `"w/$(printf '\\377')"`;
  const { original, dir, copy } = await copied(`mkdir -p ${name}; echo a > ${name}/file`);
  sh(copy, `echo b > ${name}/file`);
  await syncCopy(original, dir, neverAborted);
  expect(describe(copy)).toEqual(describe(original));
});
