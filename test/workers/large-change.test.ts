import { expect, test } from 'vitest';
import { findFlags, needsText } from '../../src/flags/flags.ts';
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

test('of too much text, the smallest files are read, and each file that is not read gets a flag', async () => {
  const { workspace } = await project({ 'grows.test.js': tests });
  const large = Array.from({ length: 9 }, (_, n) => [`${n}.js`, 'x'.repeat(2 ** 20 - n)]);
  const over = 'x'.repeat(2 ** 20 + 1);
  write(workspace.root, {
    ...Object.fromEntries(large),
    'binary.js': '\0',
    'data.json': over,
    'grows.test.js': tests + over,
    'small.js': 'x',
  });
  const versions = await (await workspace.diffOf(await workspace.snapshot())).read(needsText);

  expect(versions.filter(({ after }) => after !== '')).toHaveLength(9);
  expect(findFlags(versions.filter(({ after }) => after === ''))).toEqual([
    { kind: 'not_examined', path: '0.js', detail: expect.stringContaining('over 8 MiB') },
    { kind: 'not_examined', path: 'binary.js', detail: expect.stringContaining('binary') },
    { kind: 'not_examined', path: 'grows.test.js', detail: expect.stringContaining('over 1 MiB') },
  ]);
});
