import { groupBy } from '../../jobs/collections.ts';
import { stem } from '../change.ts';
import type { LanguageName } from '../languages.ts';
import type { Source } from '../source.ts';
import { type Check, findAssertions, findCases, findHelperCalls } from './assertions.ts';
import type { Block } from './blocks.ts';
import { openingLine } from './control-flow.ts';
import { FRAMEWORKS, type Frameworks } from './frameworks.ts';
import { gapsBetween, Outline } from './outline.ts';
import { findRunStates, type RunState, SKIPPED } from './skips.ts';
import { nameWords, type Word, wordsIn } from './words.ts';

/** One test, or the shared code of a file. */
export interface Test extends RunState {
  path: string;
  stem: string;
  /** Whether it is all the test code of its file that is outside the tests: helpers, hooks and tables. */
  shared: boolean;
  name: string;
  /** The name of the group around it. */
  suite: string;
  words: Word[];
  assertions: Check[];
  cases: Check[];
  /** Whether the runner looks for tests at its path. */
  discovered: boolean;
  /** Whether it runs its assertions on several inputs. */
  parameterised: boolean;
  /** The names of the shared code's functions. */
  helpers?: Set<string>;
}

const PARAMETERISED =
  /\b(?:for|foreach|forEach|forAll|withData|each|parametrize|parameterized|subTest|ParameterizedTest|dataProvider|TestFactory|Theory|TestCase(?:Source)?(?=\()|DataRow|DynamicData|rstest|test_case|DescribeTable)\b/;

/** Groups checks by their test. Those of the shared code are under `undefined`. */
function byTest(outline: Outline, checks: Check[]): (test?: Block) => Check[] {
  const groups = groupBy(checks, ({ at }) => (outline.blockAt(at)?.kind === 'test' ? outline.blockAt(at) : undefined));
  return (test) => groups.get(test) ?? [];
}

/** The assertions that can fail, and the calls of the file's functions that have some. */
function liveAssertions(outline: Outline, frameworks: Frameworks): Check[] {
  // A helper's declaration looks like a call of it.
  const isLive = ({ at }: Check): boolean => outline.isLive(at) && outline.blockAt(at)?.name.start !== at;
  const direct = findAssertions(outline.source, frameworks).filter(isLive);
  const helpers = new Map<string, number>();
  for (const [block, assertions] of groupBy(direct, ({ at }) => outline.blockAt(at))) {
    if (block?.kind === 'function') helpers.set(outline.nameOf(block), assertions.length);
  }
  // A helper with a name like `assertValid` is in both lists, and its call has the better count.
  const calls = findHelperCalls(outline.source, helpers).filter(isLive);
  const all = new Map([...direct, ...calls].map((check) => [check.at, check]));
  return Array.from(all.values(), (check) => {
    const block = outline.blockAt(check.at);
    return block?.kind === 'function' ? { ...check, helper: outline.nameOf(block) } : check;
  }).toSorted((a, b) => a.at - b.at);
}

const sharedWords = ({ source, tests, excluded }: Outline): Word[] =>
  gapsBetween([...tests, ...excluded], source.code.length).flatMap((gap) => wordsIn(source, gap));

/** The shared code and the tests of one side of a file. A file with no test code has neither. */
export function readTests(path: string, language: LanguageName | undefined, source: Source): Test[] {
  if (!language || source.code === '') return [];
  const frameworks = FRAMEWORKS[language];
  const inTestPath = frameworks.testPath.test(path);
  const outline = Outline.of(source, frameworks, inTestPath);
  if (!outline) return [];

  const assertionsOf = byTest(outline, liveAssertions(outline, frameworks));
  const casesOf = byTest(outline, findCases(source, frameworks));
  const states = findRunStates(outline, frameworks, assertionsOf);
  const nameOf = (block?: Block): string => (block ? nameWords(outline.nameOf(block)).join(' ') : '');
  const file = { path, stem: stem(path), discovered: inTestPath || !frameworks.needsTestPath };
  const common = (block?: Block) => ({
    ...file,
    ...(states.get(block) ?? { skipped: SKIPPED.never, focused: false }),
    name: nameOf(block),
    suite: nameOf(block && outline.parentOf(block)),
    assertions: assertionsOf(block),
    cases: casesOf(block),
  });

  const tests = outline.tests.map((block): Test => {
    const { start, name, end } = block;
    const surroundings = source.codeIn(openingLine(source, start));
    return {
      ...common(block),
      shared: false,
      words: [...wordsIn(source, { start, end: name.start }), ...wordsIn(source, { start: name.end, end })],
      parameterised:
        PARAMETERISED.test(`${surroundings} ${source.codeIn(block)}`) || outline.nameOf(block).includes('${'),
    };
  });
  // Outside the runner's paths, a function may have the name of a test and be part of the product.
  const real = tests.filter(
    ({ discovered, assertions, skipped }) => discovered || assertions.length > 0 || skipped > 0,
  );
  const helpers = new Set(outline.functions.map((block) => outline.nameOf(block)));
  return [{ ...common(), shared: true, words: sharedWords(outline), parameterised: false, helpers }, ...real];
}
