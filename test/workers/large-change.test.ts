import { expect, test } from 'vitest';
import { findFlags } from '../../src/flags/flags.ts';
import { searchForFlags } from '../../workers/flags/search.ts';
import { project, write } from '../workspace/harness.ts';

const tests = Array.from({ length: 1200 }, (_, n) => `test('adds ${n}', () => expect(add(${n})).toBe(${n}));\n`).join(
  '',
);
const files = [{ path: 'add.test.js', before: tests, after: tests.replace('test(', 'test.skip(') }];

test('a large change gets its flags while the event loop keeps turning', async () => {
  let hasTurned = false;
  setImmediate(() => (hasTurned = true));
  const flags = await searchForFlags(files, new AbortController().signal);
  expect(hasTurned).toBe(true);
  expect(flags).toEqual(findFlags(files));
  expect(flags).toMatchObject([{ kind: 'tests_weakened' }]);
});

test('the search of a large change can be aborted', async () => {
  const controller = new AbortController();
  const searching = searchForFlags(files, controller.signal);
  setImmediate(() => controller.abort());
  await expect(searching).rejects.toThrow('aborted');
});

test('of too much text, the smallest files are read', async () => {
  const { workspace } = await project();
  const large = Array.from({ length: 9 }, (_, n) => [`${n}.js`, 'x'.repeat(2 ** 20 - n)]);
  write(workspace.root, { ...Object.fromEntries(large), 'over.js': 'x'.repeat(2 ** 20 + 1), 'small.js': 'x' });
  const versions = await (await workspace.diffOf(await workspace.snapshot())).read(() => true);
  expect(versions.filter(({ after }) => after === '').map(({ path }) => path)).toEqual(['0.js', 'over.js']);
});
