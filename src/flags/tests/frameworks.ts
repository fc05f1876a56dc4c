/**
 * How the test frameworks of each language write tests, skips and assertions. The patterns see code only: comments
 * are blank, and every string is spaces between double quotes.
 */
import { anyOf, type LanguageName } from '../languages.ts';

/** Code that changes whether the test or the group around it runs. */
export interface Marker {
  /** `skip` turns it off, `skipIf` does so under a condition, and `focus` turns off every other test. */
  effect: 'skip' | 'skipIf' | 'focus';
  pattern: RegExp;
  /** Whether it counts only before the body, because the same text means something else inside it. */
  inHeader?: boolean;
}

export interface Frameworks {
  /** Paths that hold only test code. */
  testPath: RegExp;
  /** Whether the runner leaves out tests in other paths. */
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
  markers: Marker[];
  /** Matches the name, as written, of a test that is turned off. */
  skippedName?: RegExp;
  /** Matches the name, as written, of a test that turns off every other. */
  focusedName?: RegExp;
  assertion: RegExp;
  /** Fails the test when it is reached, so the condition around it is the assertion. */
  failure: RegExp;
  /** Matches code that ends with a check of the test's own preparation, which says nothing about the product. */
  setupCheck?: RegExp;
  /** One case of a parameterised test, up to its bracket. */
  testCase?: RegExp;
  /** A list of such cases, up to its bracket. */
  caseList?: RegExp;
}

/** A call whose name says that it asserts, in any language. */
const NAMED_ASSERTION =
  /\b_?(?:[aA]ssert(?!ions\b)|[vV]erify|[eE]xpect(?!ed)|[cC]heck(?=[A-Z_]))\w{0,60}(?:<[\w.<>?, [\]]{1,80}>)?!?(?= ?[({[])/;
const assertions = (...patterns: RegExp[]): RegExp => anyOf([...patterns, NAMED_ASSERTION]);

/** A variable whose name says that it lists cases. */
const NAMED_CASES = /\b(?:tests|(?:test_?)?[cC]ases|\w{0,30}CASES) = (?=\[)/;

/** A choice of function, such as `(onWindows ? it.skip : it)`. */
const skippedIf = (name: RegExp): RegExp =>
  new RegExp(`\\((?=[^\\n]{0,120}[?:] (?:${name.source})\\.skip\\b)(?:[^()\\n]|\\(\\)){1,160}\\)(?=\\(")`);

const GO_SETUP_CALL = /\b(?:os|ioutil)\.(?:Mkdir\w*|Temp\w+|CreateTemp|WriteFile|Remove\w*|\w+env|Chdir|Getwd)\(.*/;
const GO_ERROR_CHECK = /(?:(?:\r?\n\s*if)? err != nil \{\s*t\..*|\r?\n\s*\w+\.NoError\(t, err\))?$/;

const JVM = {
  testPath: /(?:^|\/)(?:tests?|[a-z]{1,30}Test)\/|(?:Tests?|Spec|IT)\.\w+$/,
  annotation: /@(?:[\w.:]+|(?=\[))/,
  testDeclaration: /@\[?(?:[\w.]{1,60}\.)?(?:\w{0,30}Test|TestFactory|TestTemplate|Theory|Property)\b/,
  caseList:
    /@(?:Csv|Value)Source\(\s{0,40}(?:\w{1,10} ?= ?)?(?=[{[])|\bStream\.of(?=\(\s{0,80}(?:Arguments\.|arguments\())/g,
};
const JVM_MARKERS: Marker[] = [
  { effect: 'skip', pattern: /@(?:[\w.]{1,60}\.)?(?:Ignored?|Disabled)\b|\benabled ?= ?false/g, inHeader: true },
  {
    effect: 'skip',
    pattern: /\bassume(?:True\(false|False\(true)|\b(?:Skip|TestAborted)Exception\(|\bAssumptions\.abort\(/g,
  },
  { effect: 'skip', pattern: /@\w{0,30}Test(?:\([^()]{0,80}\))?\s{1,40}private\b/g, inHeader: true },
  { effect: 'skipIf', pattern: /@(?:[\w.]{1,60}\.)?(?:Disabled|Enabled)(?:On|If|For|In)/g, inHeader: true },
  { effect: 'skipIf', pattern: /\bassum(?:e(?:True|False|That|NotNull|NoException)|ingThat)\(/g },
];
const JVM_ASSERTIONS = [
  /\bexpected(?:Exceptions)? ?=(?= ?[\w.]{1,80}(?:\.|::)class)/,
  /\bandExpect(?=\()|\bthen(?=\(\w+\)\.should)/,
];

export const FRAMEWORKS: Record<LanguageName, Frameworks> = {
  // Jest, Vitest, Mocha, Jasmine, node:test, AVA, tape, QUnit, Playwright, Cypress, Deno, Chai, Testing Library
  javascript: {
    testPath: /(?:^|[/._-])(?:tests?|specs?|e2e|cy)[/._-]|(?:Test|Spec)s?\.\w+$/,
    needsTestPath: true,
    declaration:
      /\bfunction\*? [\w$]+|\b(?:const|let|var) [\w$]+(?= = (?:async )?(?:function\b|\([^()]{0,200}\)(?:: [\w<>]{1,40})? =>))/,
    testCall: anyOf([
      /\b(?<![$.]|function )(?:(?:Deno|QUnit|t|tap)\.)?(?:[xf]?it|x?test|x?specify)(?:\.(?:only|skip|todo|skipIf|runIf|if|each|for|concurrent|serial|sequential|failing|fails?|fixme|ignore|cb)){0,4}(?=\s{0,9}[("<])/,
      /\bQUnit\.(?:skip|todo|only)(?=\()/,
      skippedIf(/it|test/),
    ]),
    suiteCall: anyOf([
      /\b(?<![$.])(?:test\.)?(?:[xf]?describe|x?context|suite|QUnit\.module)(?:\.\w{1,20}){0,4}(?=\s{0,9}[("<])/,
      skippedIf(/describe|context|suite/),
    ]),
    markers: [
      { effect: 'skip', pattern: /\b(?<![$.])x(?:it|test|specify|describe|context)\b/g, inHeader: true },
      { effect: 'skip', pattern: /\.(?<![?:] \w{1,10}\.)(?:skip|todo|failing|fails?|fixme|ignore)\b/g, inHeader: true },
      { effect: 'skip', pattern: /\b(?:skip|todo|ignore): (?:true\b|")/g, inHeader: true },
      { effect: 'skipIf', pattern: /\b(?:skip|todo|ignore): (?!false)/g, inHeader: true },
      {
        effect: 'skip',
        pattern: /\b(?:this|t|ctx|context|test)\.(?:skip|todo|fixme)\(|\b(?<![$.])(?:pending|skip)\((?:" *")?\)/g,
      },
      { effect: 'skip', pattern: /\btest\.fail\(\)/g },
      { effect: 'skipIf', pattern: /\.(?:skipIf|runIf|if)\(|[?:] \w{1,10}\.skip\b/g, inHeader: true },
      // A subtest is part of the test around it.
      { effect: 'skipIf', pattern: /\.test\(" *", \{[^{}]{0,200}\b(?:skip|todo): (?!false)/g },
      { effect: 'focus', pattern: /\b(?<![$.])f(?:it|describe)\b|\.only\b|\bonly: true/g, inHeader: true },
      { effect: 'focus', pattern: /\bt\.(?:test\.)?only\(|\.test\(" *", \{[^{}]{0,200}\bonly: true/g },
    ],
    assertion: assertions(
      /\b(?:assert(?:\.strict)?\.(?!fail)\w+|expect\.(?:soft|poll))(?=\()|\.should\b|\bshould(?:\.\w+){0,3}(?=\()/,
      /\bt\.(?:is|not|ok|notOk|true|false|truthy|falsy|like|same|regex|match|snapshot|error|\w{0,20}(?:[eE]quals?|[tT]hrows\w{0,5}))(?=\()/,
      // A Testing Library query throws if it finds nothing, so it is an assertion when it stands alone.
      /\b(?=get|find)(?<=^[ \t]{0,40}(?:await )?(?:screen\.)?)(?:get|find)(?:All)?By\w+(?=\([^()\n]{0,200}\);?$)/,
    ),
    failure: /\b(?<![$.])(?:(?:assert|expect|t|done)\.)?fail\(|\bthrow (?:new )?Error\(/,
    caseList: anyOf([/\.(?:each|for)\(\s{0,40}(?=\[)/, NAMED_CASES]),
  },
  // pytest, unittest, mock
  python: {
    testPath: /(?:^|\/)test[^/]*$|_tests?\.py$/,
    needsTestPath: true,
    annotation: /@(?<=^[ \t]{0,80}@)[\w.]+/,
    declaration: /\b(?:def|class) \w+/,
    testDeclaration: /^(?![^]*\bfixture\b)[^]*\bdef test\w*$/,
    markers: [
      // A mark on one case, or an xfail with a condition, leaves some runs.
      {
        effect: 'skipIf',
        pattern: /\bmark\.(?:skip|xfail)\b|@\w{0,40}skip|\b(?:skip[iI]f|skipUnless|importorskip)\(/g,
      },
      {
        effect: 'skip',
        pattern: /(?:@|\bpytestmark = [[\s]{0,40})(?:pytest\.)?mark\.(?:skip\b|xfail\b(?!\(\s{0,40}[\w.]{1,40}[ ,(]))/g,
      },
      {
        effect: 'skip',
        pattern: /@(?:unittest\.)?(?:skip|expectedFailure)\b|\bpytest\.(?:skip|xfail)\(|\.skipTest\(/g,
      },
      { effect: 'skip', pattern: /\braise [\w.]{0,20}SkipTest|\b__test__ = False/g },
      // pytest collects a class with no base class by its name.
      { effect: 'skip', pattern: /^class (?!Test|\w*(?:Mixin|Base|Tests))\w+:/gm },
    ],
    assertion: assertions(/\bassert\b(?! (?:False|0)\b)/, /\b(?:raises|warns|deprecated_call)(?=\()/),
    failure: /\b(?:self|pytest)\.fail\(|\braise AssertionError|\bassert (?:False|0)\b/,
    caseList: anyOf([/\bparametrize\(\s{0,40}(?:" *"|[([][" ,]{0,200}[)\]]),\s{0,40}(?=[[(])/, NAMED_CASES]),
  },
  // JUnit 3 to 5, TestNG, AssertJ, Hamcrest, Truth, Mockito
  java: {
    ...JVM,
    declaration: /\b(?<!\.)class \w+|\b(?<=[\w>\]] )(?<!\b(?:new|return|else|throw) |-> )\w+(?= ?\()/,
    markers: JVM_MARKERS,
    assertion: assertions(...JVM_ASSERTIONS, /\bassert\b/),
    failure: /\bfail\(|\bthrow new AssertionError/,
  },
  // kotlin.test, JUnit, Kotest, MockK
  kotlin: {
    ...JVM,
    declaration: /\b(?<!:)(?:class|object) \w+|\bfun (?:<[^>\n]{1,80}> )?(?:[\w.]+|" *")/,
    testCall:
      /\b(?<!\.|fun )x?(?:test|it|should|[tT]hen|scenario)(?=\(")|(?=" *"(?: \{|\.config\())(?<=^[ \t]{0,80}|[{;] )/,
    suiteCall: /\b(?<!\.|fun )x?(?:describe|context|[gG]iven|When|feature)(?=\(")/,
    markers: [
      ...JVM_MARKERS,
      {
        effect: 'skip',
        pattern: /\bx(?:test|it|should|then|scenario|describe|context|given|feature)\(/g,
        inHeader: true,
      },
    ],
    skippedName: /^"!/,
    focusedName: /^"f:/,
    assertion: assertions(...JVM_ASSERTIONS, /\bshould[A-Z]\w*|\bcoVerify\w*/),
    failure: /\bfail\(|\bthrow AssertionError/,
  },
  // testing, testify, Ginkgo and Gomega
  go: {
    testPath: /_test\.go$/,
    needsTestPath: true,
    declaration: /^func (?:\([^()\n]{1,80}\) )?\w+/,
    testDeclaration: /[ )](?!TestMain$)(?:Test|Fuzz|Example)(?![a-z])\w*$/,
    testCall: /\b(?<!\.)[FPX]?(?:It|Specify|DescribeTable)(?=\(")/,
    suiteCall: /\b(?<!\.)[FPX]?(?:Describe|Context|When)(?=\(")/,
    markers: [
      { effect: 'skip', pattern: /(?:\b(?:t|tb|f|tt)|\.T\(\))\.Skip(?:f|Now)?\(|\b(?<!\.)Skip\("/g },
      {
        effect: 'skip',
        pattern: /\b[PX](?:It|Specify|Describe|DescribeTable|Context|When)\(|, Pending,/g,
        inHeader: true,
      },
      { effect: 'focus', pattern: /\bF(?:It|Specify|Describe|DescribeTable|Context|When)\(|, Focus,/g, inHeader: true },
    ],
    assertion: assertions(
      /\b(?:assert|require|is|qt)\.(?!New\b)[A-Z]\w*(?=\()|\b(?:Eventually|Consistently)(?=\()/,
      /\b(?:s|suite)\.(?:Require|Assert)\(\)\.\w+(?=\()/,
      /\b(?:s|suite)\.(?:Not|No)?(?:Equal\w*|Nil|True|False|Error\w*|Len|Contains|Empty|Zero|ElementsMatch|Greater\w*|Less\w*|Panics|JSONEq)(?=\()/,
    ),
    failure: /\b(?:t|tb|f|tt)\.(?:Errorf?|Fatalf?|Fail|FailNow)\(/,
    setupCheck: new RegExp(GO_SETUP_CALL.source + GO_ERROR_CHECK.source),
    testCase: /\bEntry(?=\(")/g,
    caseList: /\]struct ?\{(?:[^{}]|\{\}){0,2000}\}(?=\{)|\[\]test[cC]ase(?=\{)/g,
  },
  // #[test], tokio, rstest, test-case, proptest, insta
  rust: {
    testPath: /(?:^|\/)tests?(?:\/|\.rs$)|_tests?\.rs$/,
    annotation: /#(?=\[)/,
    declaration: /\b(?:fn|mod) \w+/,
    testDeclaration: /#\[(?:\w{1,40}::)?(?:test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b/,
    markers: [
      { effect: 'skip', pattern: /#\[(?:ignore\b|cfg\((?:all\(test, )?(?:any\(\)|false|FALSE)\))/g, inHeader: true },
      { effect: 'skipIf', pattern: /#\[(?:cfg_attr\([^\]]{1,120}\bignore\b|cfg\((?!test\)))/g, inHeader: true },
      { effect: 'skipIf', pattern: /#!\[cfg\((?!test\))/g },
    ],
    assertion: assertions(/\bprop_assert\w*!|\bshould_panic\b|\b(?:unwrap_err|expect_err)(?=\()/),
    failure: /\b(?:panic|unreachable)!\(/,
    testCase: /#\[(?:case(?:::\w+)?|test_case)(?=\()/g,
    caseList: anyOf([NAMED_CASES]),
  },
  // xUnit, NUnit, MSTest, FluentAssertions, Shouldly, Moq
  csharp: {
    testPath: /Tests?(?:\/|\.cs$)|(?:^|\/)tests?\//,
    annotation: /(?=\[[A-Z])(?<=^[ \t]{0,80}|[\]{};] ?)/,
    declaration:
      /\bclass \w+|\b(?<=[\w>\]?] )(?<!\b(?:new|return|else|throw|await) |=> )\w+(?=(?:<[\w, ]{1,40}>)? ?\()/,
    testDeclaration:
      /[[,] ?(?:[\w.]{1,60}\.)?(?:\w{0,30}(?:Fact|Theory|TestMethod)|Test|TestCase|TestCaseSource)(?:Attribute)?\b/,
    markers: [
      {
        effect: 'skip',
        pattern: /(?:Fact|Theory)\([^()]{0,200}\bSkip ?= ?(?!null)|[[,] ?(?:Ignore|Explicit)(?=[\](,])/g,
        inHeader: true,
      },
      { effect: 'skip', pattern: /\bAssert\.(?:Ignore|Inconclusive|Skip|Pass)\(/g },
      { effect: 'skipIf', pattern: /, ?(?:Skip|Ignore) ?= ?"/g, inHeader: true },
      { effect: 'skipIf', pattern: /\b(?:Skip\.If(?:Not)?|Assert\.Skip(?:When|Unless)|Assume\.That)\(/g },
    ],
    assertion: assertions(
      /\b\w{0,20}Assert\.(?!Fail|Pass|Ignore|Inconclusive|Skip|Multiple)\w+(?:<[\w.<>?, [\]]{1,80}>)?/,
      /\.Should\w*|\bShould\.\w+|\.(?:DidNotReceive|Received)(?=\()|\bExpectedException\b|\bExpectedResult\b/,
    ),
    failure: /\bAssert\.Fail\(/,
    testCase: /\b(?:InlineData|TestCase|DataRow)(?=\()/g,
  },
};
