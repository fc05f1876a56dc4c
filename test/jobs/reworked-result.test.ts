import { expect, test } from 'vitest';
import { categoryOf } from '../../src/jobs/result-counts.ts';
import { addRework } from '../../src/jobs/rework.ts';
import { changed, flag, OLD_RESULT, unchanged } from '../reports/support.ts';

test.each([
  ['changes nothing', changed(), unchanged({ flags: [flag('no_changes')] }), 'clean', []],
  ['raises no flag on unchecked work', OLD_RESULT, changed(), 'unchecked', undefined],
  [
    'raises a flag on unchecked work',
    OLD_RESULT,
    changed({ flags: [flag('checks_changed')] }),
    'flagged',
    [flag('checks_changed')],
  ],
])('a rework that %s', (_name, landed, rework, category, flags) => {
  const result = addRework(landed, rework);
  expect([categoryOf(result), result.flags]).toEqual([category, flags]);
});
