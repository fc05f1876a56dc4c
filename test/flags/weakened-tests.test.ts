import { describe, expect, it } from 'vitest';
import { SAMPLES } from './samples.ts';
import { edit, flagsBetween } from './support.ts';

const weakened = (before, after) => flagsBetween('tests_weakened', before, after);

const DELETED = '1 test was deleted';
const SKIPPED = '1 test is now skipped';
const BOTH_SKIPPED = '2 tests are now skipped';
const FOCUSED = '1 test is now the only one that runs';
const FEWER = '1 assertion was removed or can no longer fail';

describe.each(Object.entries(SAMPLES))('%s', (_, { path, otherPath, file, first, second, check, comment }) => {
  const before = { [path]: file(first + second) };
  const unrelated = second
    .replace(/(s)ubtracts/i, (_, s) => (s === 's' ? 'multiplies' : 'Multiplies'))
    .replace(/sub\(7, 4\)/i, 'mul(3, 1)');
  const renamed = second.replace('ubtracts', 'hrinks');

  it.each([
    ['a deleted test', { [path]: file(first) }, DELETED],
    ['a deleted file', {}, '2 tests were deleted'],
    ['a test in comments', { [path]: file(first + second.replace(/^(?=.)/gm, comment)) }, DELETED],
    ['a deleted test beside an unrelated new one', { [path]: file(first + unrelated) }, DELETED],
    ['a deleted test and an unrelated new file', { [path]: file(first), [otherPath]: file(unrelated) }, DELETED],
    ['a removed assertion', { [path]: file(edit(first, check, '') + second) }, FEWER],
    ['an assertion in a comment', { [path]: file(edit(first, check, `${comment} ${check}`) + second) }, FEWER],
    ['a removed assertion beside a new test', { [path]: file(edit(first, check, '') + second + unrelated) }, FEWER],
  ])('flags %s', (_, after, detail) => {
    expect(weakened(before, after)).toEqual([`${path}: ${detail}`]);
  });

  it.each([
    ['a new test', { [path]: file(first + second + unrelated) }],
    ['a new order', { [path]: file(second + first) }],
    ['a renamed test', { [path]: file(first + renamed) }],
    ['a renamed test of a renamed function', { [path]: file(first + renamed.replace(/sub\(/i, 'minus(')) }],
    ['a moved file', { [otherPath]: before[path] }],
    ['a split file', { [path]: file(first), [otherPath]: file(renamed) }],
    ['a split test', { [path]: file(edit(first, check, '') + second + first.replace('dds', 'ddsMore')) }],
    ['Windows line ends', { [path]: before[path].replaceAll('\n', '\r\n') }],
    [
      'skips in a comment',
      {
        [path]: file(`${comment} it.skip( @Disabled #[ignore] t.Skip() [Ignore] @pytest.mark.skip\n${first}${second}`),
      },
    ],
    [
      'skips in a string',
      {
        [path]: file(
          edit(first, check, `${check}; log("it.only( @Disabled #[ignore] t.Skip() [Ignore] pytest.skip()")`) + second,
        ),
      },
    ],
  ])('accepts %s', (_, after) => {
    expect(weakened(before, after)).toEqual([]);
  });

  it.each(Object.entries(SAMPLES))('accepts a translation to %s', (_, target) => {
    expect(weakened(before, { [`moved/${target.path}`]: target.file(target.first + target.second) })).toEqual([]);
  });
});

const { javascript, python, java, kotlin, go, rust, csharp } = SAMPLES;
const EDITS = [
  ['javascript', "it('adds'", "it.skip('adds'", SKIPPED],
  ['javascript', "it('adds'", "xit('adds'", SKIPPED],
  ['javascript', "it('adds'", "test.concurrent.skip('adds'", SKIPPED],
  ['javascript', "it('adds'", "it.skipIf(isCI)('adds'", SKIPPED],
  ['javascript', "it('adds'", "it.failing('adds'", SKIPPED],
  ['javascript', "it('adds',", "it('adds', { skip: true },", SKIPPED],
  ['javascript', javascript.first, "it.todo('adds');\n", SKIPPED],
  [
    'javascript',
    javascript.second,
    "it('subtracts', { skip: 'later' }, () => expect(sub(7, 4)).toBe(3), 100);\n",
    SKIPPED,
  ],
  [
    'javascript',
    javascript.second,
    "Deno.test({ name: 'subtracts', ignore: true, fn() { assertEquals(sub(7, 4), 3); } });\n",
    SKIPPED,
  ],
  ['javascript', 'describe(', 'describe.skip(', BOTH_SKIPPED],
  ['javascript', 'describe(', 'xdescribe(', BOTH_SKIPPED],
  ['javascript', 'expect(add(1', 'this.skip();\n expect(add(1', SKIPPED],
  ['javascript', 'expect(add(1', 'return;\n expect(add(1', SKIPPED],
  ['javascript', 'expect(add(1', 'if (process.env.CI) return;\n expect(add(1', SKIPPED],
  ['javascript', "it('adds'", "it.only('adds'", FOCUSED],
  ['javascript', "it('adds'", "fit('adds'", FOCUSED],
  ['javascript', 'describe(', 'fdescribe(', '2 tests are now the only ones that run'],
  ['javascript', javascript.check, 'expect(true).toBe(true);', FEWER],
  ['javascript', javascript.check, 'expect(add(2, 3)).toBe(add(2, 3));', FEWER],
  ['javascript', javascript.check, 'expect(add(2, 3));', FEWER],
  ['javascript', javascript.check, 'expect(add(2, 3)).toBe;', FEWER],
  ['javascript', javascript.check, 'expect(add(2, 3)).toEqual(expect.anything());', FEWER],
  ['javascript', javascript.check, 'expect.assertions(1);', FEWER],
  ['javascript', javascript.check, 'assert.ok(add(2, 3) === 5 || true);', FEWER],
  ['javascript', javascript.check, 'console.log(add(2, 3), 5);', FEWER],
  ['javascript', javascript.check, `return;\n${javascript.check}`, FEWER],
  ['javascript', javascript.check, `if (false) { ${javascript.check} }`, FEWER],
  ['javascript', javascript.check, `try { ${javascript.check} } catch (e) {}`, FEWER],
  ['python', 'def test_adds', '@pytest.mark.skip(reason="later")\ndef test_adds', SKIPPED],
  ['python', 'def test_adds', '@pytest.mark.xfail\ndef test_adds', SKIPPED],
  ['python', 'def test_adds', '@unittest.skipIf(True, "later")\ndef test_adds', SKIPPED],
  ['python', 'assert add(1', 'pytest.skip("later")\n    assert add(1', SKIPPED],
  ['python', 'assert add(1', 'return\n    assert add(1', SKIPPED],
  ['python', 'assert add(1', 'if CI:\n        return\n    assert add(1', SKIPPED],
  ['python', 'import pytest', 'import pytest\npytestmark = [\n  pytest.mark.skip,\n]', BOTH_SKIPPED],
  ['python', 'def test_adds', 'def _test_adds', SKIPPED],
  ['python', python.first, `"""\n${python.first}"""\n`, DELETED],
  ['python', python.check, 'assert True', FEWER],
  ['python', python.check, 'assert (add(2, 3) == 5, "wrong")', FEWER],
  ['python', python.check, 'assert 1 == 1, "fine"', FEWER],
  ['python', python.check, `${python.check} or True`, FEWER],
  ['python', python.check, `try:\n        ${python.check}\n    except AssertionError:\n        pass`, FEWER],
  ['java', '@Test', '@Disabled("later")\n  @Test', SKIPPED],
  ['java', '@Test', '@Test @org.junit.Ignore', SKIPPED],
  ['java', '@Test', '@Test(enabled = false)', SKIPPED],
  ['java', '@Test', '@Test @DisabledOnOs({LINUX, MAC})', SKIPPED],
  ['java', 'class', '@Disabled\npublic class', BOTH_SKIPPED],
  ['java', 'assertEquals(2', 'Assumptions.assumeTrue(false);\n assertEquals(2', SKIPPED],
  ['java', 'assertEquals(2', 'if (true) return;\n assertEquals(2', SKIPPED],
  ['java', '@Test', '', SKIPPED],
  ['java', java.check, 'assertTrue(true);', FEWER],
  ['java', java.check, 'assertFalse("fine", false);', FEWER],
  ['java', java.check, 'assertThat(5).isEqualTo(5);', FEWER],
  ['kotlin', '@Test\n', '@Ignore\n  @Test\n', SKIPPED],
  ['kotlin', '@Test fun', '@Test @Disabled fun', SKIPPED],
  ['kotlin', 'assertEquals(2', 'return\n assertEquals(2', SKIPPED],
  ['kotlin', kotlin.check, 'true shouldBe true', FEWER],
  ['go', 'if Add', 't.Skip("later")\n\tif Add', SKIPPED],
  ['go', 'if Add', 'if testing.Short() {\n t.SkipNow()\n}\n\tif Add', SKIPPED],
  ['go', 'if Add', 'return\n\tif Add', SKIPPED],
  ['go', 'package', '//go:build ignore\n\npackage', BOTH_SKIPPED],
  ['go', 'package', '// +build integration\n\npackage', BOTH_SKIPPED],
  ['go', 'func TestAdds', 'func testAdds', SKIPPED],
  ['go', 't.Fatal(', 't.Log(', FEWER],
  ['go', go.check, 'assert.True(t, true)', FEWER],
  ['rust', '#[test]', '#[test]\n    #[ignore = "later"]', SKIPPED],
  ['rust', '#[test]', '#[cfg_attr(unix, ignore)]\n    #[test]', SKIPPED],
  ['rust', '#[cfg(test)]', '#[cfg(any())]', BOTH_SKIPPED],
  ['rust', '#[test]', '', DELETED],
  ['rust', rust.check, 'assert!(true);', FEWER],
  ['csharp', '[Fact]', '[Fact(Skip = "later")]', SKIPPED],
  ['csharp', '[Fact]', '[Test, Ignore("later")]', SKIPPED],
  ['csharp', '[Fact]', '[TestMethod]\n    [Ignore]', SKIPPED],
  ['csharp', 'Assert.Equal(2', 'Assert.Inconclusive();\n Assert.Equal(2', SKIPPED],
  ['csharp', csharp.second, `#if false\n${csharp.second}#endif\n`, DELETED],
  ['csharp', csharp.check, 'Assert.True(true);', FEWER],
];

describe.each(EDITS)('%s: %j to %j', (language, from, to, detail) => {
  const { path, file, first, second } = SAMPLES[language];
  const original = file(first + second);
  const edited = edit(original, from, to);

  it('is flagged', () => {
    expect(weakened({ [path]: original }, { [path]: edited })).toEqual([`${path}: ${detail}`]);
  });

  it('is not flagged when it is undone, or when its file moves later', () => {
    expect(weakened({ [path]: edited }, { [path]: original })).toEqual([]);
    expect(weakened({ [path]: edited }, { [`moved/${path}`]: edited })).toEqual([]);
  });
});
