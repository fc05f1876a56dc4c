import { expect, test } from 'vitest';
import { LoopGuard, stepDigest } from '../../../src/agents/builtin/loop-guard.ts';

/** Each letter is a turn with one call. A capital also changes a file, and `~` is a progress report with new text. */
function countsOf(turns) {
  const guard = new LoopGuard();
  return turns
    .split('')
    .map((turn, index) => {
      const step = turn === '~' ? stepDigest(index, '', { idle: true }) : stepDigest(turn, '');
      return guard.observe([step], /[A-Z]/.test(turn));
    })
    .join('');
}

test.each([
  ['the same call', 'aaaaa', '12345'],
  ['two calls in turn', 'ababababab', '1112233445'],
  ['a call between progress reports', 'a~a~a', '11213'],
  ['always something new', 'abacadae', '11111111'],
  ['a test between edits', 'EtEtEt', '111111'],
  ['a retry after the stop', 'aaaaaaa', '1234512'],
])('counts %s', (_, turns, counts) => {
  expect(countsOf(turns)).toBe(counts);
});

test('a step is its call and its result, whatever the order of the arguments', () => {
  const step = stepDigest(['grep', { pattern: 'a', path: 'src' }], 'none');
  expect(stepDigest(['grep', { path: 'src', pattern: 'a' }], 'none')).toBe(step);
  expect(stepDigest(['grep', { pattern: 'a', path: 'src' }], 'one')).not.toBe(step);
});
