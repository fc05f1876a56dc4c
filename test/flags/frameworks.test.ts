import { describe, expect, it } from 'vitest';
import { edit, flagsBetween } from './support.ts';

/** How each framework writes a test. The test's body replaces `BODY`, and each pair in `off` turns the test off. */
const RUNNERS = {
  jest: {
    path: 'a.test.ts',
    test: "test.each([1, 2])('adds', async (n) => {\nBODY\n});",
    off: [
      ['test.', 'test.skip.'],
      ['test.', 'test.only.'],
      ['test.', 'xtest.'],
    ],
  },
  vitest: {
    path: 'a.spec.mts',
    test: "it('adds', async (ctx) => {\nBODY\n});",
    off: [
      ['it(', 'it.runIf(false)('],
      ['it(', '(CI ? it.skip : it)('],
      ['BODY', 'ctx.skip();\nBODY'],
    ],
  },
  mocha: {
    path: 'test/a.js',
    test: "context('sums', function () {\nbefore(function () { go(); });\nit('adds', function () {\nBODY\n});\n});",
    off: [
      ['context(', 'context.only('],
      ['context(', '(CI ? context.skip : context)('],
      ['go()', 'this.skip()'],
    ],
  },
  jasmine: { path: 'aSpec.js', test: "it('adds', () => {\nBODY\n});", off: [['BODY', "pending('later');\nBODY"]] },
  'node:test': {
    path: 'test/a.mjs',
    test: "test('sums', async (t) => {\nawait t.test('adds', (t) => {\nBODY\n});\n});",
    off: [
      ["'adds',", "'adds', { skip: true },"],
      ["'adds',", "'adds', { only: true },"],
      ["t.test('adds'", "t.skip('adds'"],
      ['BODY', 't.todo();\nBODY'],
    ],
  },
  ava: {
    path: 'test.js',
    test: "test.serial('adds', (t) => {\nBODY\n});",
    off: [
      ['serial', 'serial.only'],
      ['serial', 'failing'],
    ],
  },
  qunit: {
    path: 'test/a.js',
    test: "QUnit.module('sums', () => {\nQUnit.test('adds', (assert) => {\nBODY\n});\n});",
    off: [
      ['QUnit.test', 'QUnit.skip'],
      ['QUnit.test', 'QUnit.test.only'],
      ['module', 'module.skip'],
    ],
  },
  playwright: {
    path: 'e2e/a.spec.ts',
    test: "test.describe('sums', () => {\ntest('adds', async ({ page }) => {\nBODY\n});\n});",
    off: [
      ['describe', 'describe.fixme'],
      ['BODY', "test.skip(isMobile, 'later');\nBODY"],
      ['BODY', 'test.fail();\nBODY'],
      ["test('adds'", "test.skip();\ntest('adds'"],
    ],
  },
  deno: { path: 'a_test.ts', test: "Deno.test('adds', () => {\nBODY\n});", off: [['.test', '.test.ignore']] },
  pytest: {
    path: 'tests/test_a.py',
    test: 'class TestSums:\n  async def test_adds(self):\n    BODY\n',
    indent: '    ',
    off: [
      ['class', '@pytest.mark.skipif(CI, reason="later")\nclass'],
      ['class', 'pytest.skip(allow_module_level=True)\nclass'],
      ['BODY', 'pytest.importorskip("absent")\n    BODY'],
    ],
  },
  unittest: {
    path: 'app/tests.py',
    test: 'class Sums(TestCase):\n  def test_adds(self):\n    BODY\n',
    indent: '    ',
    off: [
      ['  def', '  @expectedFailure\n  def'],
      ['BODY', 'raise unittest.SkipTest("later")\n    BODY'],
      ['test_adds', 'xtest_adds'],
      ['(TestCase)', ''],
    ],
  },
  junit: {
    path: 'src/test/java/ATest.java',
    test: 'class ATest {\n@Nested class Sums {\n@RepeatedTest(2) void adds() throws Exception {\nBODY\n}\n}\n}',
    off: [
      ['@Nested', '@Nested @Disabled'],
      ['void', 'private void'],
      ['BODY', 'assumeTrue(isCi());\nBODY'],
    ],
  },
  testng: {
    path: 'ATest.java',
    test: 'public class ATest {\n@Test(groups = {"a"}) public void adds() {\nBODY\n}\n}',
    off: [['BODY', 'if (ci) throw new SkipException("later");\nBODY']],
  },
  kotest: {
    path: 'ASpec.kt',
    test: 'class ASpec : DescribeSpec({\ndescribe("sums") {\nit("adds") {\nBODY\n}\n}\n})',
    off: [
      ['it(', 'xit('],
      ['describe(', 'xdescribe('],
      ['("adds")', '("adds").config(enabled = false)'],
      ['"sums"', '"f:sums"'],
      ['class', '@Ignored\nclass'],
    ],
  },
  go: {
    path: 'a_test.go',
    test: 'func TestSums(t *testing.T) {\nt.Run("adds", func(t *testing.T) {\nBODY\n})\n}',
    off: [['BODY', 't.Skipf("later")\nBODY']],
  },
  testify: {
    path: 'a_test.go',
    test: 'func (s *Sums) TestAdds() {\nBODY\n}',
    off: [['BODY', 's.T().Skip()\nBODY']],
  },
  ginkgo: {
    path: 'a_test.go',
    test: 'var _ = Describe("sums", func() {\nIt("adds", func() {\nBODY\n})\n})',
    off: [
      ['It(', 'PIt('],
      ['Describe(', 'FDescribe('],
      ['"adds",', '"adds", Pending,'],
      ['"adds",', '"adds", Focus,'],
    ],
  },
  rust: {
    path: 'tests/a.rs',
    test: '#[tokio::test(flavor = "multi_thread")]\nasync fn adds() {\nBODY\n}',
    off: [
      ['async', '#[ignore]\nasync'],
      ['async', '#[cfg(feature = "later")]\nasync'],
    ],
  },
  xunit: {
    path: 'ATests.cs',
    test: 'public class ATests {\n[Theory]\n[InlineData(1)]\npublic async Task Adds(int n) {\nBODY\n}\n}',
    off: [
      ['Theory', 'Theory(Skip = "later")'],
      ['Data(1', 'Data(1, Skip = "later"'],
    ],
  },
  nunit: {
    path: 'ATests.cs',
    test: '[TestFixture]\npublic class ATests {\n[Test]\npublic void Adds() {\nBODY\n}\n}',
    off: [
      ['[Test]', '[Test, Explicit]'],
      ['[TestFixture]', '[TestFixture, Ignore("later")]'],
      ['BODY', 'Assert.Pass();\nBODY'],
    ],
  },
  mstest: {
    path: 'ATests.cs',
    test: '[TestClass]\npublic class ATests {\n[TestMethod]\npublic void Adds() {\nBODY\n}\n}',
    off: [['[TestClass]', '[TestClass]\n[Ignore]']],
  },
};

/** A runner, an assertion, and forms of it that cannot fail. */
const ASSERTIONS = [
  ['jest', 'await expect(add(1)).resolves.toBe(2);', 'expect(1).toBeTruthy();', 'expect([]).toEqual([]);'],
  ['vitest', 'expect.soft(add(1)).toBe(2);', 'expect.soft(2).toBe(2);'],
  ['vitest', 'expectTypeOf(add(1)).toBeNumber();'],
  ['mocha', 'expect(add(1)).to.equal(2);', 'expect(true).to.be.true;'],
  ['mocha', 'sinon.assert.calledWith(add, 1);'],
  ['mocha', "cy.get('#sum').should('have.text', '2');"],
  ['jasmine', 'await expectAsync(add(1)).toBeResolvedTo(2);', 'expect().nothing();'],
  ['node:test', 't.assert.strictEqual(add(1), 2);', 't.assert.ok(true);'],
  ['ava', 't.deepEqual(add(1), 2);', 't.pass();', 't.is(2, 2);'],
  ['qunit', 'assert.strictEqual(add(1), 2);', "assert.ok(true, 'fine');"],
  ['playwright', "await expect(page.getByRole('sum')).toHaveText('2');"],
  ['deno', 'assertEquals(add(1), 2);', 'assert(true);'],
  ['pytest', 'assert add(1) == 2', 'assert not False', 'assert "fine"'],
  ['unittest', 'self.assertEqual(add(1), 2)', 'self.assertTrue(True)', 'self.assertEqual(add(1), add(1))'],
  ['unittest', 'add.assert_called_once_with(1)', 'add.called_once_with(1)'],
  ['junit', 'Assertions.assertEquals(2, add(1));', 'Assertions.assertEquals(2L, 2L);', 'assertNull(null);'],
  ['junit', 'assertThat(add(1)).isEqualTo(2);', 'assertThat(add(1));', 'assertThat(true).isTrue();'],
  ['junit', 'assertThat(add(1), is(2));', 'assertThat(true, is(true));'],
  ['junit', 'verify(calc).add(1);'],
  ['testng', 'Assert.assertEquals(add(1), 2);', 'Assert.assertTrue(true);'],
  ['kotest', 'add(1) shouldBe 2', 'add(1) shouldBe add(1)', 'runCatching { add(1) shouldBe 2 }'],
  ['kotest', 'coVerify { calc.add(1) }'],
  ['go', 'if Add(1) != 2 { t.Error("wrong") }', 'if false && Add(1) != 2 { t.Error("wrong") }'],
  ['go', 'require.Equal(t, 2, Add(1))', 'require.Equal(t, 2, 2)', 'require.NoError(t, nil)'],
  ['testify', 's.Require().Equal(2, Add(1))', 's.Require().True(true)'],
  ['testify', 's.ElementsMatch(want, Add(1))', 's.True(true)'],
  ['ginkgo', 'Expect(Add(1)).To(Equal(2))', 'Expect(true).To(BeTrue())', 'Expect(Add(1))'],
  ['rust', 'assert_eq!(add(1), 2);', 'assert_eq!(add(1), add(1));', 'let _ = add(1) == 2;'],
  ['rust', 'prop_assert!(add(1) == 2);', 'prop_assert!(true);'],
  ['rust', 'insta::assert_snapshot!(add(1));'],
  ['xunit', 'Assert.Equal(2, Add(1));', 'Assert.Equal(2, 2);', 'try { Assert.Equal(2, Add(1)); } catch { }'],
  ['xunit', 'Add(1).Should().Be(2);', 'true.Should().BeTrue();', 'Add(1).Should();'],
  ['xunit', 'Add(1).ShouldBe(2);', '2.ShouldBe(2);'],
  ['xunit', 'calc.Verify(c => c.Add(1));'],
  ['nunit', 'Assert.That(Add(1), Is.EqualTo(2));', 'Assert.That(true, Is.True);'],
  ['mstest', 'Assert.AreEqual(2, Add(1));', 'Assert.IsTrue(true);'],
];

function detailsOf({ path }, before, after) {
  return flagsBetween('tests_weakened', { [path]: before }, { [path]: after }).join();
}

const fill = ({ test, indent = '' }, ...lines) => edit(test, 'BODY', lines.join(`\n${indent}`));

describe.each(Object.entries(RUNNERS))('%s', (name, runner) => {
  const [, assertion] = ASSERTIONS.find(([owner]) => owner === name);
  const original = fill(runner, assertion);

  it('flags a deleted test', () => {
    expect(detailsOf(runner, original, '')).toContain('1 test was deleted');
  });

  it.each(runner.off)('flags %j as %j, and not the reverse', (from, to) => {
    const off = fill({ ...runner, test: edit(runner.test, from, to) }, assertion);
    expect(detailsOf(runner, original, off)).toMatch(/is now (?:skipped|the only one that runs)/);
    expect(detailsOf(runner, off, original)).toBe('');
  });
});

describe.each(ASSERTIONS)('%s: %s', (name, assertion, ...harmless) => {
  const runner = RUNNERS[name];
  const comment = runner.path.endsWith('.py') ? '#' : '//';
  const withLine = (line) => fill(runner, 'start()', line);

  it.each(['', `${comment} ${assertion}`, ...harmless])('is flagged when it becomes %j', (line) => {
    expect(detailsOf(runner, withLine(assertion), withLine(line))).toContain('1 assertion was removed');
  });
});
