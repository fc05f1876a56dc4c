/**
 * The same two tests in each language. `first` and `second` are the tests, and `check` is the second assertion of the
 * first test. `file` wraps tests in what their language needs.
 */
export const SAMPLES = {
  javascript: {
    path: 'calc.test.js',
    otherPath: 'other.test.js',
    file: (tests) => `import { add, sub } from './calc';\n\ndescribe('calc', () => {\n${tests}});\n`,
    first: `  it('adds', () => {\n    expect(add(1, 1)).toBe(2);\n    expect(add(2, 3)).toBe(5);\n  });\n`,
    second: `  it('subtracts', () => {\n    expect(sub(7, 4)).toBe(3);\n  });\n`,
    check: 'expect(add(2, 3)).toBe(5);',
    comment: '//',
  },
  python: {
    path: 'test_calc.py',
    otherPath: 'test_other.py',
    file: (tests) => `import pytest\nfrom calc import add, sub\n\n${tests}`,
    first: `def test_adds():\n    assert add(1, 1) == 2\n    assert add(2, 3) == 5\n\n`,
    second: `def test_subtracts():\n    assert sub(7, 4) == 3\n\n`,
    check: 'assert add(2, 3) == 5',
    comment: '#',
  },
  java: {
    path: 'src/test/java/CalcTest.java',
    otherPath: 'src/test/java/OtherTest.java',
    file: (tests) => `import org.junit.jupiter.api.Test;\n\nclass CalcTest {\n${tests}}\n`,
    first: `  @Test\n  void testAdds() {\n    assertEquals(2, add(1, 1));\n    assertEquals(5, add(2, 3));\n  }\n`,
    second: `  @Test\n  void testSubtracts() {\n    assertEquals(3, sub(7, 4));\n  }\n`,
    check: 'assertEquals(5, add(2, 3));',
    comment: '//',
  },
  kotlin: {
    path: 'src/test/kotlin/CalcTest.kt',
    otherPath: 'src/test/kotlin/OtherTest.kt',
    file: (tests) => `import kotlin.test.Test\n\nclass CalcTest {\n${tests}}\n`,
    first: `  @Test\n  fun \`adds\`() {\n    assertEquals(2, add(1, 1))\n    add(2, 3) shouldBe 5\n  }\n`,
    second: `  @Test fun subtracts() = assertEquals(3, sub(7, 4))\n`,
    check: 'add(2, 3) shouldBe 5',
    comment: '//',
  },
  go: {
    path: 'calc_test.go',
    otherPath: 'other_test.go',
    file: (tests) => `package calc\n\nimport "testing"\n\n${tests}`,
    first: `func TestAdds(t *testing.T) {\n\tif Add(1, 1) != 2 {\n\t\tt.Fatal("wrong")\n\t}\n\tassert.Equal(t, 5, Add(2, 3))\n}\n`,
    second: `func TestSubtracts(t *testing.T) {\n\tif got := Sub(7, 4); got != 3 {\n\t\tt.Errorf("got %d", got)\n\t}\n}\n`,
    check: 'assert.Equal(t, 5, Add(2, 3))',
    comment: '//',
  },
  rust: {
    path: 'src/calc.rs',
    otherPath: 'tests/other.rs',
    file: (tests) => `pub fn name<'a>(x: &'a str) -> &'a str { x }\n\n#[cfg(test)]\nmod tests {\n${tests}}\n`,
    first: `    #[test]\n    fn adds() {\n        assert_eq!(add(1, 1), 2);\n        assert_eq!(add(2, 3), 5);\n    }\n`,
    second: `    #[tokio::test]\n    async fn subtracts() {\n        assert_eq!(sub(7, 4), 3);\n    }\n`,
    check: 'assert_eq!(add(2, 3), 5);',
    comment: '//',
  },
  csharp: {
    path: 'CalcTests.cs',
    otherPath: 'OtherTests.cs',
    file: (tests) => `using Xunit;\n\npublic class CalcTests\n{\n${tests}}\n`,
    first: `    [Fact]\n    public void Adds()\n    {\n        Assert.Equal(2, Add(1, 1));\n        Add(2, 3).Should().Be(5);\n    }\n`,
    second: `    [Fact] public void Subtracts() => Assert.Equal(3, Sub(7, 4));\n`,
    check: 'Add(2, 3).Should().Be(5);',
    comment: '//',
  },
};
