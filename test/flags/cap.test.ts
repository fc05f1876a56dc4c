import { expect, test } from 'vitest';
import { capFlags } from '../../src/jobs/flags.ts';
import { addRework } from '../../src/jobs/rework.ts';

const flagsOn = (count, kind = 'tests_weakened') =>
  Array.from({ length: count }, (_, i) => ({ kind, path: `${i}.test.js`, detail: 'Skipped' }));

test('flags beyond the limit are counted, and correcting the listed files does not clear them', () => {
  expect(capFlags([...flagsOn(100), ...flagsOn(100)])).toEqual(flagsOn(100));

  const flags = capFlags([...flagsOn(130), ...flagsOn(1, 'checks_changed')]);
  const count = { kind: 'tests_weakened', path: null, detail: expect.stringContaining('130 files') };
  expect(flags).toEqual([...flagsOn(100), count, ...flagsOn(1, 'checks_changed')]);

  const filesOf = (length) => flagsOn(length).map(({ path }) => path);
  expect(addRework({ files: filesOf(130), flags }, { files: filesOf(100), flags: [] }).flags).toEqual([count]);
});
