/**
 * How the test frameworks of each language write tests, skips and assertions. Unless a field says otherwise, its
 * patterns see code only: comments are blank, and every string is spaces between double quotes.
 */
import { anyOf, type LanguageName } from '../languages.ts';

export interface Frameworks {
  /** Paths in which the runner looks for tests. */
  testPath: RegExp;
  /** Whether tests in other paths are left out of the run. */
  needsTestPath?: boolean;
  /** The start of an annotation, up to its first bracket. */
  annotation?: RegExp;
  /** The start of a function or a class, ending with its name. */
  declaration: RegExp;
  /** Matches a test's declaration, from its first annotation to its name. */
  testDeclaration?: RegExp;
  /** A test that is written as a call, up to its bracket. */
  testCall?: RegExp;
  /** A group of tests that is written as a call, up to its bracket. */
  suiteCall?: RegExp;
  /** Turns off the test or the group in which it stands. */
  skip: RegExp;
  /** The same, under a condition. */
  skipIf: RegExp;
  /** Turns off every other test. */
  focus?: RegExp;
  /** Assertions that are particular to the language. `ASSERTION` has the rest. */
  assertion: RegExp;
  /** Fails the test when it is reached, so the condition around it is the assertion. */
  failure: RegExp;
  /** One case of a parameterised test. */
  testCase?: RegExp;
}

/** A call whose name says that it asserts, in any language. */
const ASSERTION =
  /\b_?(?:[aA]ssert|[vV]erify|[eE]xpect(?!ed)|[cC]heck(?=[A-Z_]))\w{0,60}(?:<[\w.<>?, [\]]{1,80}>)?!?(?= ?[({[])/;
const assertions = (...patterns: RegExp[]): RegExp => anyOf([...patterns, ASSERTION]);

const JVM_TEST_PATH = /(?:^|\/)\w*[tT]est\w{0,20}\/|(?:Tests?|Spec|IT)\.\w+$/;
const JVM_ANNOTATION = /@[\w.:]+/;
const JVM_TEST = /@(?:[\w.]{1,60}\.)?(?:\w{0,30}Test|TestFactory|TestTemplate|Theory|Property)\b/;
const JVM_SKIP = [
  /@(?:[\w.]{1,60}\.)?(?:Ignored?|Disabled)\b/,
  /\benabled ?= ?false/,
  /\bassume(?:True\(false|False\(true)|\bnew (?:Skip|TestAborted)Exception|\babort\(/,
];
const JVM_SKIP_IF = anyOf([/@(?:Disabled|Enabled)(?:On|If|For|In)\w*/, /\bassum(?:e[A-Z]\w*|ingThat)\(/]);
const JVM_ASSERTIONS = [
  /\bexpected(?:Exceptions)? ?=(?= ?[\w.]{1,80}(?:\.|::)class)/,
  /\.(?:andExpect|expect[A-Z]\w*)(?=\()|\bthen(?=\(\w+\)\.should)/,
];

export const FRAMEWORKS: Record<LanguageName, Frameworks> = {
  // Jest, Vitest, Mocha, Jasmine, node:test, AVA, tape, QUnit, Playwright, Cypress, Deno, Chai, Testing Library
  javascript: {
    testPath: /(?:^|[/._-])(?:tests?|specs?|e2e|cy|__tests__)[/._-]|(?:Test|Spec)s?\.\w+$/,
    needsTestPath: true,
    declaration:
      /\bfunction\*? [\w$]+|\b(?:const|let|var) [\w$]+(?= = (?:async )?(?:function\b|\([^()]{0,200}\)(?:: [\w<>]{1,40})? =>))/,
    testCall:
      /(?<![\w$.]|function )(?:(?:Deno|QUnit|t|tap)\.)?(?:[xf]?it|x?test|x?specify)(?:\.(?:only|skip|todo|skipIf|runIf|if|each|for|concurrent|serial|sequential|failing|fails?|fixme|ignore|cb)){0,4}(?=\s{0,9}[("<])/,
    suiteCall: /(?<![\w$.])(?:test\.)?(?:[xf]?describe|x?context|suite)(?:\.\w{1,20}){0,4}(?=\s{0,9}[("<])/,
    skip: anyOf([
      /(?<![\w$.])x(?:it|test|specify|describe|context)\b/,
      /\b(?:it|test|specify|describe|context|suite|QUnit)(?:\.\w{1,20}){0,3}\.(?:skip|todo|failing|fails?|fixme|ignore)\b/,
      /\b(?:this|t|ctx|context)\.(?:skip|todo)\(|(?<![\w$.])(?:pending|skip)\((?:" *")?\)/,
      /",\s{0,40}\{[^{}]{0,80}\b(?:skip|todo|ignore): (?!false)/,
    ]),
    skipIf: /\b(?:it|test|describe|suite)(?:\.\w{1,20}){0,3}\.(?:skipIf|runIf|if)\b/g,
    focus: anyOf([
      /(?<![\w$.])f(?:it|describe)(?:\(\s{0,40}"|\.each)/,
      /\b(?:it|test|specify|describe|context|suite|QUnit)(?:\.\w{1,20}){0,3}\.only\b/,
      /",\s{0,40}\{[^{}]{0,80}\bonly: true/,
    ]),
    assertion: assertions(
      /\b(?:assert(?:\.strict)?\.(?!fail)\w+|expect\.(?:soft|poll))(?=\()|\.should\b|\bshould(?:\.\w+){0,3}(?=\()/,
      /\bt\.(?:is|not|ok|notOk|true|false|truthy|falsy|like|same|regex|match|snapshot|error|\w{0,20}(?:[eE]quals?|[tT]hrows\w{0,5}))(?=\()/,
      // A Testing Library query throws if it finds nothing, so it is an assertion when it stands alone.
      /^[ \t]*(?:await )?(?:screen\.)?(?:get|find)(?:All)?By\w+(?=\([^()\n]{0,200}\);?$)/,
    ),
    failure: /(?<![\w$.])(?:(?:assert|expect|t|done)\.)?fail\(|\bthrow new Error\(/,
  },
  // pytest, unittest, mock
  python: {
    testPath: /(?:^|\/)test[^/]*$|_tests?\.py$/,
    needsTestPath: true,
    annotation: /@(?<=^[ \t]{0,80}@)[\w.]+/,
    declaration: /\b(?:def|class) \w+/,
    testDeclaration: /^(?![^]*\bfixture\b)[^]*\bdef test\w*$/,
    skip: /\b(?:mark|pytest|unittest)\.(?:skip|xfail|expectedFailure)\b|@(?:skip|expectedFailure)\b|\.skipTest\(|\braise [\w.]{0,20}SkipTest|\b__test__ = False/g,
    skipIf: /\b(?:skip[iI]f|skipUnless|importorskip)\(/g,
    assertion: assertions(/\bassert\b(?! (?:False|0)\b)/, /\b(?:pytest\.)?(?:raises|warns|deprecated_call)(?=\()/),
    failure: /\b(?:self|pytest)\.fail\(|\braise AssertionError|\bassert (?:False|0)\b/,
  },
  // JUnit 3 to 5, TestNG, AssertJ, Hamcrest, Truth, Mockito
  java: {
    testPath: JVM_TEST_PATH,
    annotation: JVM_ANNOTATION,
    declaration: /(?<!\.)\bclass \w+|(?<=[\w>\]] )(?<!\b(?:new|return|else|throw) |-> )\w+(?= ?\()/,
    testDeclaration: JVM_TEST,
    skip: anyOf(JVM_SKIP),
    skipIf: JVM_SKIP_IF,
    assertion: assertions(...JVM_ASSERTIONS, /\bassert\b/),
    failure: /\bfail\(|\bthrow new AssertionError/,
  },
  // kotlin.test, JUnit, Kotest, MockK
  kotlin: {
    testPath: JVM_TEST_PATH,
    annotation: JVM_ANNOTATION,
    declaration: /(?<!:)\b(?:class|object) \w+|\bfun (?:<[^>\n]{1,80}> )?(?:[\w.]+|" *")/,
    testDeclaration: JVM_TEST,
    testCall: /(?<![\w.]|fun )x?(?:test|it|should|[tT]hen|scenario)(?=\(")|^[ \t]*(?=" *"(?: \{|\.config\())/,
    suiteCall: /(?<![\w.]|fun )x?(?:describe|context|[gG]iven|When|feature)(?=\(")/,
    skip: anyOf([...JVM_SKIP, /(?<![\w.])x(?:test|it|should|then|scenario|describe|context|given|feature)\(/]),
    skipIf: JVM_SKIP_IF,
    assertion: assertions(...JVM_ASSERTIONS, /\bshould[A-Z]\w*|\bcoVerify\w*/),
    failure: /\bfail\(|\bthrow AssertionError/,
  },
  // testing, testify, Ginkgo and Gomega
  go: {
    testPath: /_test\.go$/,
    needsTestPath: true,
    declaration: /^func (?:\([^()\n]{1,80}\) )?\w+/,
    testDeclaration: /[ )](?!TestMain$)(?:Test|Fuzz|Example)(?![a-z])\w*$/,
    testCall: /(?<![\w.])[FPX]?(?:It|Specify|DescribeTable)(?=\()/,
    suiteCall: /(?<![\w.])[FPX]?(?:Describe|Context|When)(?=\(")/,
    skip: /(?:\b(?:t|tb|f|tt)\.|\.T\(\)\.|(?<![\w.]))Skip(?:f|Now)?\(|(?<![\w.])[PX](?:It|Specify|Describe|Context|When)\(/g,
    skipIf: /\bskip\.If\(/g,
    focus: /(?<![\w.])F(?:It|Specify|Describe|Context|When)\(/g,
    assertion: assertions(
      /\b(?:assert|require|is|qt)\.(?!New\b)[A-Z]\w*(?=\()|\b(?:Eventually|Consistently)(?=\()/,
      /\b(?:s|suite)\.(?:(?:Require|Assert)\(\)\.\w+|(?:Not|No)?(?:Equal\w*|Nil|True|False|Error|Len|Contains|Empty))(?=\()/,
    ),
    failure: /\b(?:t|tb|f|tt)\.(?:Errorf?|Fatalf?|Fail|FailNow)\(/,
  },
  // #[test], tokio, rstest, test-case, proptest, insta
  rust: {
    testPath: /(?:^|\/)tests?(?:\/|\.rs$)|_tests?\.rs$/,
    annotation: /#(?=\[)/,
    declaration: /\b(?:fn|mod) \w+/,
    testDeclaration: /#\[(?:\w{1,40}::)?(?:test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b/,
    skip: /#!?\[(?:ignore\b|cfg\((?:any\(\)|false|FALSE)\)|cfg\(all\(test, (?:any\(\)|false))/g,
    skipIf: /#\[cfg_attr\([^\]]{1,120}\bignore\b|#!?\[cfg\((?!test\))/g,
    assertion: assertions(/\bprop_assert\w*!|\bshould_panic\b|\.(?:unwrap_err|expect_err)(?=\()/),
    failure: /\b(?:panic|unreachable)!\(/,
    testCase: /#\[(?:case|test_case)\b/g,
  },
  // xUnit, NUnit, MSTest, FluentAssertions, Shouldly, Moq
  csharp: {
    testPath: /Tests?(?:\/|\.cs$)|(?:^|\/)tests?\//,
    annotation: /(?<=^[ \t]{0,80}|[\]{};] ?)(?=\[[A-Z])/,
    declaration: /\bclass \w+|(?<=[\w>\]?] )(?<!\b(?:new|return|else|throw|await) |=> )\w+(?=(?:<[\w, ]{1,40}>)? ?\()/,
    testDeclaration:
      /[[,] ?(?:[\w.]{1,60}\.)?(?:\w{0,30}(?:Fact|Theory|TestMethod)|Test|TestCase|TestCaseSource)(?:Attribute)?\b/,
    skip: /[(,]\s{0,40}(?:Skip|Ignore) ?= ?(?!null)|[[,] ?(?:Ignore|Explicit)(?=[\](,])|\bAssert\.(?:Ignore|Inconclusive|Skip|Pass)\(/g,
    skipIf: /\b(?:Skip\.If(?:Not)?|Assert\.Skip(?:When|Unless)|Assume\.That)\(/g,
    assertion: assertions(
      /\b\w{0,20}Assert\.(?!Fail|Pass|Ignore|Inconclusive|Skip|Multiple)\w+(?:<[\w.<>?, [\]]{1,80}>)?/,
      /\.Should\w*|\bShould\.\w+|\.(?:DidNotReceive|Received)(?=\()|\bExpectedException\b|\bExpectedResult\b/,
    ),
    failure: /\bAssert\.Fail\(/,
    testCase: /\b(?:InlineData|TestCase|DataRow)\(/g,
  },
};
