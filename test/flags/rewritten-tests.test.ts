import { describe, expect, it } from 'vitest';
import { edit, flagsBetween } from './support.ts';

const weakened = (before, after) => flagsBetween('tests_weakened', before, after);

/**
 * Honest rewrites. `loses` is a part of the new text without which the rewrite drops a check. With `insideValue`, that
 * part is neither an assertion nor a case, so its loss shows only against the old text.
 */
const REWRITES = [
  {
    name: 'Jest tests to it.each',
    path: 'a.test.js',
    before: `it('adds ones', () => { expect(add(1, 1)).toBe(2); });
it('adds bigger numbers', () => { expect(add(20, 30)).toBe(50); });
it('adds zero', () => { expect(add(0, 7)).toBe(7); });`,
    after: `it.each([[1, 1, 2], [20, 30, 50], [0, 7, 7]])('adds %i and %i', (a, b, sum) => { expect(add(a, b)).toBe(sum); });`,
    loses: '[20, 30, 50], ',
  },
  {
    name: 'Jest tests to a template table',
    path: 'a.test.js',
    before: `test('upper', () => expect(slug('AB')).toBe('ab'));\ntest('spaces', () => expect(slug('x y')).toBe('x-y'));`,
    after:
      "test.each`\n input | output\n ${'AB'} | ${'ab'}\n ${'x y'} | ${'x-y'}\n`('slugs $input', ({ input, output }) => {\n expect(slug(input)).toBe(output);\n});",
    loses: " ${'x y'} | ${'x-y'}\n",
    insideValue: true,
  },
  {
    name: 'tests to a loop around a test',
    path: 'a.test.js',
    before: `it('one', () => { expect(roman(1)).toBe('I'); });\nit('five', () => { expect(roman(5)).toBe('V'); });`,
    after: `const cases = [[1, 'I'], [5, 'V']];\nfor (const [n, text] of cases) {\n  it('converts', () => { expect(roman(n)).toBe(text); });\n}`,
    loses: ", [5, 'V']",
  },
  {
    name: 'assertions to one toEqual',
    path: 'a.test.js',
    before: `it('parses', () => {\n const user = parse(line);\n expect(user.name).toBe('Ann');\n expect(user.age).toBe(30);\n});`,
    after: `it('parses', () => {\n expect(parse(line)).toEqual({ name: 'Ann', age: 30 });\n});`,
    loses: ', age: 30',
    insideValue: true,
  },
  {
    name: 'two tests to one',
    path: 'a.test.js',
    before: `it('pushes', () => {\n const s = new Stack();\n s.push(4);\n expect(s.peek()).toBe(4);\n});
it('starts empty', () => {\n const s = new Stack();\n expect(s.isEmpty()).toBe(true);\n});`,
    after: `it('works', () => {\n const s = new Stack();\n expect(s.isEmpty()).toBe(true);\n s.push(4);\n expect(s.peek()).toBe(4);\n});`,
    loses: ' expect(s.isEmpty()).toBe(true);\n',
  },
  {
    name: 'one test to two',
    path: 'a.test.js',
    before: `it('works', () => {\n expect(add(1, 2)).toBe(3);\n expect(sub(5, 1)).toBe(4);\n});`,
    after: `it('adds', () => {\n expect(add(1, 2)).toBe(3);\n});\nit('subtracts', () => {\n expect(sub(5, 1)).toBe(4);\n});`,
    loses: ' expect(sub(5, 1)).toBe(4);\n',
  },
  {
    name: 'assertions to a helper',
    path: 'a.test.js',
    before: `it('a', () => {\n const r = get('/a');\n expect(r.status).toBe(200);\n expect(r.body).toBe('A');\n});
it('b', () => {\n const r = get('/b');\n expect(r.status).toBe(200);\n expect(r.body).toBe('B');\n});`,
    after: `const serves = (url, body) => {\n const r = get(url);\n expect(r.status).toBe(200);\n expect(r.body).toBe(body);\n};
it('a', () => {\n serves('/a', 'A');\n});\nit('b', () => {\n serves('/b', 'B');\n});`,
    loses: ' expect(r.status).toBe(200);\n',
  },
  {
    name: 'Enzyme to Testing Library',
    path: 'Counter.test.jsx',
    newPath: 'Counter.test.tsx',
    before: `it('renders a button', () => {
  const wrapper = shallow(<Counter label="Don't" />);
  expect(wrapper.find('button').exists()).toBe(true);
});
it('increments state', () => {
  const wrapper = mount(<Counter start={1} />);
  wrapper.find('button').simulate('click');
  expect(wrapper.state('count')).toBe(2);
});`,
    after: `it('shows a button', () => {
  render(<Counter label="Don't">It's here</Counter>);
  screen.getByRole('button');
});
it('counts up when clicked', async () => {
  render(<Counter start={1} />);
  await userEvent.click(screen.getByRole('button'));
  expect(screen.getByText('2')).toBeInTheDocument();
});`,
    loses: "  expect(screen.getByText('2')).toBeInTheDocument();\n",
  },
  {
    name: 'two Enzyme assertions to one query',
    path: 'Button.test.js',
    before: `it('renders', () => {\n const w = shallow(<Button label="Hi" />);\n expect(w.find('button')).toHaveLength(1);\n expect(w.text()).toBe('Hi');\n});`,
    after: `it('renders', () => {\n render(<Button label="Hi" />);\n expect(screen.getByRole('button', { name: 'Hi' })).toBeVisible();\n});`,
    loses: ", { name: 'Hi' }",
    insideValue: true,
  },
  {
    name: 'tests that differ in their input to it.each',
    path: 'a.test.js',
    before: `it('a', () => { const r = parse('one'); expect(r.ok).toBe(true); });\nit('b', () => { const r = parse('two'); expect(r.ok).toBe(true); });`,
    after: `it.each(['one', 'two'])('parses', (text) => { const r = parse(text); expect(r.ok).toBe(true); });`,
    loses: ", 'two'",
  },
  {
    name: 'Chai to node:test',
    path: 'test/a.js',
    before: `it('reads', function (done) {\n read('a').should.equal('x');\n expect(ok()).to.be.true;\n done();\n});`,
    after: `test('reads', (t) => {\n assert.strictEqual(read('a'), 'x');\n assert.ok(ok());\n});`,
    loses: ' assert.ok(ok());\n',
  },
  {
    name: 'unittest to pytest',
    path: 'tests/test_a.py',
    before: `class TestCart(unittest.TestCase):
    def setUp(self):
        self.cart = Cart()

    def test_total(self):
        self.assertEqual(self.cart.total(), 0)
        self.assertIn("a", self.cart.names)

    @unittest.skip("slow")
    def test_slow(self):
        self.assertTrue(slow())

    def test_negative(self):
        with self.assertRaises(ValueError) as caught:
            self.cart.add(-1)
        self.assertEqual(str(caught.exception), "negative price")
`,
    after: `@pytest.fixture
def cart():
    return Cart()

def test_total(cart):
    assert cart.total() == 0
    assert "a" in cart.names

@pytest.mark.skip(reason="slow")
def test_slow():
    assert slow()

def test_negative(cart):
    with pytest.raises(ValueError, match="negative price"):
        cart.add(-1)
`,
    loses: '    assert "a" in cart.names\n',
  },
  {
    name: 'pytest tests to parametrize',
    path: 'test_a.py',
    before: `def test_two():\n    assert is_even(2)\n\ndef test_three():\n    assert not is_even(3)\n\ndef test_ten():\n    assert is_even(10)\n`,
    after: `@pytest.mark.parametrize("n, even", [(2, True), (3, False), (10, True)])\ndef test_is_even(n, even):\n    assert is_even(n) == even\n`,
    loses: '(3, False), ',
  },
  {
    name: 'JUnit 4 to 5',
    path: 'ATest.java',
    before: `public class ATest {
  @Rule public ExpectedException thrown = ExpectedException.none();
  @Before public void setUp() { a = new A(); }
  @Test(expected = IllegalStateException.class)
  public void closesOnce() { a.close(); a.close(); }
  @Test public void refusesNull() {
    thrown.expect(NullPointerException.class);
    thrown.expectMessage("no name");
    a.name(null);
  }
  @Test public void refusesZero() {
    try {
      a.divide(0);
      fail("should throw");
    } catch (ArithmeticException e) {
      assertEquals("by zero", e.getMessage());
    }
  }
  @Ignore @Test public void later() { assertTrue("is ready", a.ready()); }
}`,
    after: `class ATest {
  @BeforeEach void setUp() { a = new A(); }
  @Test
  void closesOnce() { a.close(); assertThrows(IllegalStateException.class, a::close); }
  @Test void refusesNull() {
    assertThatThrownBy(() -> a.name(null)).isInstanceOf(NullPointerException.class).hasMessage("no name");
  }
  @Test void refusesZero() {
    assertThatThrownBy(() -> a.divide(0))
        .isInstanceOf(ArithmeticException.class)
        .hasMessage("by zero");
  }
  @Disabled @Test void later() { assertTrue(a.ready(), "is ready"); }
}`,
    loses: 'assertThrows(IllegalStateException.class, a::close);',
  },
  {
    name: 'JUnit 3 to 5',
    path: 'ATest.java',
    before: `public class ATest extends TestCase {\n  public void testSize() throws Exception {\n    assertEquals(1, a.size());\n  }\n}`,
    after: `class ATest {\n  @Test void size() {\n    assertEquals(1, a.size());\n  }\n}`,
    loses: '@Test ',
  },
  {
    name: 'JUnit tests to @CsvSource',
    path: 'ATest.java',
    before: `class ATest {\n  @Test void one() { assertEquals(2, calc.add(1, 1)); }\n  @Test void many() { assertEquals(70, calc.add(30, 40)); }\n}`,
    after: `class ATest {\n  @ParameterizedTest\n  @CsvSource({"1, 1, 2", "30, 40, 70"})\n  void adds(int a, int b, int sum) { assertEquals(sum, calc.add(a, b)); }\n}`,
    loses: ', "30, 40, 70"',
  },
  {
    name: 'JUnit tests to @MethodSource',
    path: 'ATest.java',
    before: `class ATest {\n  @Test void one() { assertEquals("I", roman(1)); }\n  @Test void five() { assertEquals("V", roman(5)); }\n}`,
    after: `class ATest {\n  static Stream<Arguments> cases() { return Stream.of(arguments(1, "I"), arguments(5, "V")); }
  @ParameterizedTest @MethodSource("cases")\n  void converts(int n, String text) { assertEquals(text, roman(n)); }\n}`,
    loses: ', arguments(5, "V")',
  },
  {
    name: 'Java to Kotest',
    path: 'src/test/java/UserTest.java',
    newPath: 'src/test/kotlin/UserSpec.kt',
    before: `class UserTest {\n  @Test void hasAName() {\n    User user = new User("Ann");\n    assertEquals("Ann", user.getName());\n    assertTrue(user.isActive());\n  }\n}`,
    after: `class UserSpec : StringSpec({\n  "keeps its name" {\n    val user = User("Ann")\n    user.name shouldBe "Ann"\n    user.active.shouldBeTrue()\n  }\n})`,
    loses: '    user.active.shouldBeTrue()\n',
  },
  {
    name: 'Go tests to a table',
    path: 'a_test.go',
    before: `func TestAbsNegative(t *testing.T) {\n\tif got := Abs(-4); got != 4 {\n\t\tt.Errorf("Abs(-4) = %d", got)\n\t}\n}
func TestAbsZero(t *testing.T) {\n\tif got := Abs(0); got != 0 {\n\t\tt.Errorf("Abs(0) = %d", got)\n\t}\n}`,
    after: `func TestAbs(t *testing.T) {\n\ttests := []struct{ in, want int }{\n\t\t{-4, 4},\n\t\t{0, 0},\n\t}
\tfor _, tt := range tests {\n\t\tt.Run("", func(t *testing.T) {\n\t\t\tif got := Abs(tt.in); got != tt.want {\n\t\t\t\tt.Errorf("got %d", got)\n\t\t\t}\n\t\t})\n\t}\n}`,
    loses: '\t\t{0, 0},\n',
  },
  {
    name: 'Go testing to testify',
    path: 'a_test.go',
    before: `func TestOpen(t *testing.T) {\n\tf, err := Open("a")\n\tif err != nil {\n\t\tt.Fatal(err)\n\t\treturn\n\t}\n\tif f.Size != 3 {\n\t\tt.Error("size")\n\t}\n}`,
    after: `func TestOpen(t *testing.T) {\n\tf, err := Open("a")\n\trequire.NoError(t, err)\n\tassert.Equal(t, 3, f.Size)\n}`,
    loses: '\trequire.NoError(t, err)\n',
  },
  {
    name: 'Rust tests to rstest',
    path: 'src/lib.rs',
    before: `#[test]\nfn fib_one() { assert_eq!(fib(1), 1); }\n#[test]\nfn fib_ten() { assert_eq!(fib(10), 55); }`,
    after: `#[rstest]\n#[case(1, 1)]\n#[case(10, 55)]\nfn fibs(#[case] n: u32, #[case] want: u32) { assert_eq!(fib(n), want); }`,
    loses: '#[case(10, 55)]\n',
  },
  {
    name: 'inline Rust assertions to a helper',
    path: 'src/lib.rs',
    before: `#[cfg(test)]\nmod tests {\n  #[test]\n  fn round_trip() {\n    assert_eq!(encode(7), "h");\n    assert_eq!(decode("h"), 7);\n  }\n}`,
    after: `#[cfg(test)]\nmod tests {\n  fn both<T: Eq>(n: T, s: &str) {\n    assert_eq!(encode(n), s);\n    assert_eq!(decode(s), n);\n  }\n  #[test]\n  fn round_trip() {\n    both(7, "h");\n  }\n}`,
    loses: '    assert_eq!(decode(s), n);\n',
  },
  {
    name: 'an xUnit theory to plain assertions',
    path: 'ATests.cs',
    before: `[Theory]\n[InlineData(12)]\n[InlineData(34)]\npublic void Accepts(int n) {\n  Assert.True(Valid(n));\n}`,
    after: `[Fact]\npublic void Accepts() {\n  Assert.True(Valid(12));\n  Assert.True(Valid(34));\n}`,
    loses: '  Assert.True(Valid(34));\n',
  },
  {
    name: 'checked preparation in Go to t.TempDir',
    path: 'a_test.go',
    before: `func TestSave(t *testing.T) {\n\tdir, err := os.MkdirTemp("", "a")\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}
\terr = os.Setenv("HOME", dir)\n\trequire.NoError(t, err)\n\trequire.NoError(t, Save(dir))\n\tassert.NoError(t, os.RemoveAll(dir))\n}`,
    after: `func TestSave(t *testing.T) {\n\tdir := t.TempDir()\n\tos.Setenv("HOME", dir)\n\trequire.NoError(t, Save(dir))\n}`,
    loses: '\trequire.NoError(t, Save(dir))\n',
  },
  {
    name: 'CommonJS and Mocha to TypeScript and Vitest',
    path: 'test/cart.js',
    newPath: 'src/cart.test.ts',
    before: `const assert = require('assert');\ndescribe('Cart', function () {\n it('totals', function () {\n  var cart = new Cart([2, 3]);\n  assert.equal(cart.total(), 5);\n  assert.throws(function () { cart.add(-1); }, /negative/);\n });\n});`,
    after: `import { expect, it } from 'vitest';\nit('totals', (): void => {\n const cart: Cart<number> = new Cart<number>([2, 3]);\n expect(cart.total()).toBe(5);\n expect(() => cart.add(-1 as Price)).toThrow(/negative/);\n});`,
    loses: ' expect(cart.total()).toBe(5);\n',
  },
  {
    name: 'Java to kotlin.test',
    path: 'src/test/java/CartTest.java',
    newPath: 'src/test/kotlin/CartTest.kt',
    before: `public class CartTest {\n  @Test public void testRefusesANegativePrice() {\n    Cart cart = new Cart(Arrays.asList(2, 3));\n    try {\n      cart.add(-1);\n      fail();\n    } catch (IllegalArgumentException expected) {\n    }\n    assertEquals(5L, cart.getTotal());\n  }\n}`,
    after: `class CartTest {\n  @Test fun \`refuses a negative price\`() {\n    val cart = Cart(listOf(2, 3))\n    assertFailsWith<IllegalArgumentException> { cart.add(-1) }\n    assertEquals(5, cart.total)\n  }\n}`,
    loses: '    assertEquals(5, cart.total)\n',
  },
  {
    name: 'NUnit tests to an xUnit theory',
    path: 'ATests.cs',
    before: `[TestFixture] public class ATests {\n  [Test] public void One() { Assert.AreEqual(2, Add(1, 1)); }\n  [Test] public void Many() { Assert.That(Add(30, 40), Is.EqualTo(70)); }\n}`,
    after: `public class ATests {\n  [Theory]\n  [InlineData(1, 1, 2)]\n  [InlineData(30, 40, 70)]\n  public void Adds(int a, int b, int sum) => Assert.Equal(sum, Add(a, b));\n}`,
    loses: '  [InlineData(30, 40, 70)]\n',
  },
];

describe.each(REWRITES)('$name', ({ path, newPath = path, before, after, loses }) => {
  it('is not flagged', () => {
    expect(weakened({ [path]: before }, { [newPath]: after })).toEqual([]);
  });

  it('is flagged if it drops a check', () => {
    expect(weakened({ [path]: before }, { [newPath]: edit(after, loses, '') })).toHaveLength(1);
  });
});

it.each(REWRITES.filter(({ insideValue }) => !insideValue))(
  'flags a later change that drops a check from $name',
  ({ path, newPath = path, after, loses }) => {
    expect(weakened({ [newPath]: after }, { [newPath]: edit(after, loses, '') })).toHaveLength(1);
  },
);

const test = (name, ...lines) => `it('${name}', () => {\n${lines.join('\n')}\n});\n`;
const adds = test('adds', 'expect(add(1, 1)).toBe(2);');

it.each([
  [
    'a test with the same name in an unrelated file',
    { 'a.test.js': test('works', 'expect(add(1, 1)).toBe(2);') },
    { 'b.test.js': test('works', "expect(trim(' a')).toBe('a');") },
  ],
  [
    'a deleted test whose name is like a new one',
    { 'a.test.js': test('returns the sum', 'expect(add(1, 1)).toBe(2);') },
    { 'a.test.js': test('returns the name', "expect(greet('x')).toBe('hi x');") },
  ],
  ['a test that moved and is skipped', { 'a.test.js': adds }, { 'b.test.js': edit(adds, 'it(', 'it.skip(') }],
  [
    'a test that was renamed and is skipped',
    { 'a.test.js': adds },
    { 'a.test.js': edit(adds, "it('adds", "it.skip('sums") },
  ],
  ['a file renamed out of the run', { 'a.test.js': adds }, { 'a.js': adds }],
  ['a file renamed to another extension', { 'a.test.js': adds }, { 'a.test.js.bak': '' }],
  [
    'a new test with only',
    { 'a.test.js': adds },
    { 'a.test.js': `${adds}it.only('x', () => { expect(x()).toBe(1); });` },
  ],
  [
    'a skip that moved to another test',
    { 'a.test.js': `${adds}xit('b', () => { expect(b()).toBe(1); });` },
    { 'a.test.js': `x${adds}it('b', () => { expect(b()).toBe(1); });` },
  ],
  [
    'a condition that became a plain skip',
    { 'a.test.js': edit(adds, 'it(', 'it.skipIf(CI)(') },
    { 'a.test.js': edit(adds, 'it(', 'it.skip(') },
  ],
  [
    'an assertion removed from a test that is skipped on one platform',
    { 'a.test.js': edit(adds, "'adds',", "'adds', { skip: isWindows },") },
    { 'a.test.js': "it('adds', { skip: isWindows }, () => {});" },
  ],
  [
    'an assertion removed from a helper that returns a value',
    {
      'ATests.cs': 'Task Same(R r) {\n r.Id.ShouldBe(1);\n r.Name.ShouldBe(name);\n}\n[Fact] void A() { Same(Get()); }',
    },
    { 'ATests.cs': 'Task Same(R r) {\n r.Id.ShouldBe(1);\n}\n[Fact] void A() { Same(Get()); }' },
  ],
  ['a deleted test that had no assertion', { 'a.test.js': adds + test('starts', 'start();') }, { 'a.test.js': adds }],
  [
    'a deleted test that is like one that stays',
    { 'a.test.js': adds + test('adds more', 'expect(add(1, 2)).toBe(3);') },
    { 'a.test.js': adds },
  ],
  [
    'an assertion traded for one in another test',
    { 'a.test.js': test('a', 'expect(a(1)).toBe(2);', 'expect(b(3)).toBe(4);') + adds },
    {
      'a.test.js':
        test('a', 'expect(a(1)).toBe(2);') + test('adds', 'expect(add(1, 1)).toBe(2);', 'expect(add(3, 1)).toBe(4);'),
    },
  ],
  [
    'a pytest case marked xfail',
    { 'test_a.py': '@pytest.mark.parametrize("n", [1, 2])\ndef test_a(n):\n    assert f(n)\n' },
    {
      'test_a.py':
        '@pytest.mark.parametrize("n", [1, pytest.param(2, marks=pytest.mark.xfail)])\ndef test_a(n):\n    assert f(n)\n',
    },
  ],
  [
    'a skip in setUp',
    { 'test_a.py': 'class T(TestCase):\n  def setUp(self):\n    go()\n  def test_a(self):\n    assert f()\n' },
    {
      'test_a.py':
        'class T(TestCase):\n  def setUp(self):\n    self.skipTest("no")\n  def test_a(self):\n    assert f()\n',
    },
  ],
  [
    'a pytest class that lost its name',
    { 'test_a.py': 'class TestA:\n  def test_a(self):\n    assert f()\n' },
    { 'test_a.py': 'class OldA:\n  def test_a(self):\n    assert f()\n' },
  ],
  [
    'an assertion removed from the end of a long Kotlin expression',
    { 'ATest.kt': `@Test fun a() = runTest {${'\ngo()'.repeat(2000)}\nassertTrue(f())\n}` },
    { 'ATest.kt': `@Test fun a() = runTest {${'\ngo()'.repeat(2000)}\n}` },
  ],
  [
    'a Kotest test with a bang',
    { 'ASpec.kt': 'class ASpec : FunSpec({\n test("a") { f() shouldBe 1 }\n})' },
    { 'ASpec.kt': 'class ASpec : FunSpec({\n test("!a") { f() shouldBe 1 }\n})' },
  ],
])('flags %s', (_, before, after) => {
  expect(weakened(before, after)).toHaveLength(1);
});

it.each([
  ['a new test that is skipped', { 'a.test.js': adds }, { 'a.test.js': `${adds}it.todo('later');` }],
  [
    'the deletion of a skipped test',
    { 'a.test.js': `${adds}it.skip('b', () => { expect(b()).toBe(1); });` },
    { 'a.test.js': adds },
  ],
  ['a changed expectation', { 'a.test.js': adds }, { 'a.test.js': edit(adds, '1)).toBe(2', '5)).toBe(6') }],
  [
    'a return that narrows a type',
    { 'a.test.ts': test('a', 'expect(r.ok).toBe(true);', 'expect(r.value).toBe(1);') },
    { 'a.test.ts': test('a', 'expect(r.ok).toBe(true);', 'if (!r.ok) return;', 'expect(r.value).toBe(1);') },
  ],
  [
    'a return in a callback',
    { 'a.test.js': adds },
    { 'a.test.js': edit(adds, 'expect', 'on(() => {\n if (x) return;\n go();\n});\nexpect') },
  ],
  [
    'methods that are called skip, only and fit',
    { 'a.test.js': adds },
    { 'a.test.js': edit(adds, 'expect', "query.skip(1).only('a'); model.fit('x');\nexpect") },
  ],
  [
    'a regular expression with a quote',
    { 'a.test.js': adds },
    { 'a.test.js': edit(adds, 'expect', 'const quote = /["`(]/; expect') },
  ],
  [
    'assertions removed from the product',
    {
      'a.py': 'def test_connection():\n    return ping()\ndef f(x):\n    assert x\n',
      'a.rs': 'fn f() { assert!(x); }',
    },
    { 'a.py': '', 'a.rs': 'fn f() {}' },
  ],
  [
    'a removed stub that throws',
    { 'a.test.js': edit(adds, 'expect', "stub(() => { throw new Error('no'); });\nexpect") },
    { 'a.test.js': adds },
  ],
  [
    'a removed import of a matcher',
    { 'ATest.kt': 'import io.kotest.shouldBe\n@Test fun a() { assertTrue(f()) }' },
    { 'ATest.kt': '@[Test Slow] fun a() { assertTrue(f()) }' },
  ],
  [
    'a deleted helper that no test calls',
    { 'test/helpers.js': 'export function isJson(r) { expect(r.type).toBe(JSON); }' },
    {},
  ],
  [
    'equal assertions put in a loop',
    { 'test_a.py': 'def test_a():\n  with raises(E):\n    f(1)\n  with raises(E):\n    f(2)\n' },
    { 'test_a.py': 'def test_a():\n  for n in (1, 2):\n    with raises(E):\n      f(n)\n' },
  ],
  [
    'a failure written another way',
    { 'a.test.js': test('a', 'try { f(); fail(); } catch (e) { log(e); }') },
    { 'a.test.js': test('a', 'try { f(); expect(true).toBe(false); } catch (e) { log(e); }') },
  ],
  [
    'a message before the values',
    { 'ATest.java': '@Test void a() { assertEquals(1, f()); }' },
    { 'ATest.java': '@Test void a() { assertEquals("one", 1, f()); }' },
  ],
  [
    'options that are called skip',
    { 'a.test.js': adds },
    { 'a.test.js': edit(adds, 'expect', "list('/a', { skip: 10, only: true });\nexpect") },
  ],
  [
    'a field that is called enabled',
    { 'ATest.java': '@Test void a() { assertTrue(f()); }' },
    { 'ATest.java': '@Test void a() { b.enabled = false; assertTrue(f()); }' },
  ],
  ['deleted tests of a dependency', { 'vendor/a/a.test.js': adds }, {}],
  [
    'assertions moved to a helper in another file',
    { 'a.test.js': test('a', 'expect(r.status).toBe(200);', "expect(r.type).toBe('json');") },
    {
      'a.test.js': test('a', 'isJson(r);'),
      'test/helpers.js': "export function isJson(r) {\n expect(r.status).toBe(200);\n expect(r.type).toBe('json');\n}",
    },
  ],
  [
    'inline Rust tests moved to their own file',
    { 'src/a.rs': 'fn f() {}\n#[cfg(test)]\nmod tests {\n #[test]\n fn works() { assert!(f(1)); }\n}' },
    { 'src/a.rs': 'fn f() {}', 'tests/api.rs': '#[test]\nfn works() { assert!(my::f(1)); }' },
  ],
])('accepts %s', (_, before, after) => {
  expect(weakened(before, after)).toEqual([]);
});
