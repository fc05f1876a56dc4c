import { expect, it } from 'vitest';
import { findFlags } from '../../src/flags/flags.ts';

/**
 * Text that never closes, nests without end, or repeats what a pattern starts with. At this size, work that grows with
 * the square of the input would outlast the suite's timeout, and recursion would overflow the stack.
 */
const SIZE = 200_000;

it.each([
  ['a.test.js', '', 'describe('],
  ['a.test.js', '', 'function f(){'],
  ['a.test.js', "it('a', () => {", 'expect('],
  ['a.test.js', "it('a', () => { expect(", ' '],
  ['a.test.js', "it('a', () => {", '\n'],
  ['a.test.js', '', '(a ? it.skip : '],
  ['a.js', '', '/*'],
  ['a.js', '', '=/['],
  ['a.js', '"', '\\'],
  ['a.js', '// eslint-disable ', 'a,'],
  ['test_a.py', '', '@a('],
  ['test_a.py', 'def test_a():\n assert ', 'a'],
  ['ATest.java', '', '@A '],
  ['a_test.go', '', ']struct{'],
  ['a_test.go', 'func TestA(t *testing.T) {', 'os.Remove(t.Fatal('],
  ['ATest.kt', '', 'runCatching {\n'],
  ['a.rs', '', 'r#"'],
  ['ATests.cs', '', '[A'],
  ['.travis.yml', '', '1.'],
  ['pom.xml', '', '<plugin>'],
  ['build.gradle', 'test {', '1'],
  ['package.json', '{"jest":', '['],
  ['pyproject.toml', '[tool.ruff]\n', ' '],
])('reads %s with %j and then %j over and over', (path, start, unit) => {
  const text = start + unit.repeat(SIZE / unit.length);
  expect(findFlags([{ path, before: text, after: text }])).toEqual([]);
});

it('compares thousands of tests that all changed', () => {
  const tests = (name) =>
    Array.from({ length: 1000 }, (_, n) => `it('${name}${n}', () => expect(${name}('${name}${n}')).toBe(1));`).join(
      '\n',
    );
  expect(findFlags([{ path: 'a.test.js', before: tests('old'), after: tests('fresh') }])).toEqual([
    { kind: 'tests_weakened', path: 'a.test.js', detail: '1000 tests were deleted' },
  ]);
});
