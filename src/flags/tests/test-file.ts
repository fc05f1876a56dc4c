import { stem } from '../change.ts';
import type { LanguageName } from '../languages.ts';
import type { Range, Source } from '../source.ts';
import { type Assertion, BARE_RETURN, findAssertions, isConditional, markDeadCode } from './assertions.ts';
import { type Block, findBlocks, indexBlocks } from './blocks.ts';
import { FRAMEWORKS, type Frameworks } from './frameworks.ts';
import { nameWords, type Word, wordsIn } from './words.ts';

/** How often a test is skipped. A greater number is weaker. */
export const SKIPPED = { never: 0, sometimes: 1, always: 2 };

/** A test, or all the code of a file that is outside its tests: helpers, hooks and tables. */
export interface Test {
  path: string;
  stem: string;
  shared: boolean;
  name: string;
  /** The name of the group around it. */
  suite: string;
  words: Word[];
  assertions: Assertion[];
  skipped: number;
  focused: boolean;
  /** Whether the runner looks for tests at its path. */
  discovered: boolean;
  /** Whether it runs its assertions on several inputs. */
  parameterised: boolean;
}

const PARAMETERISED =
  /\b(?:for|foreach|forEach|forAll|withData|each|parametrize|parameterized|subTest|ParameterizedTest|dataProvider|TestFactory|Theory|TestCase\w{0,6}|DataRow|DynamicData|rstest|test_case|DescribeTable)\b/;
const IMPORT = /^[ \t]*(?:import|from|using|use|package)\b.*|\brequire\(".*/gm;
const GO_BUILD_TAG = /^\/\/(?:go:build| \+build) (.*)/;
/** At the top level of a file, only these statements skip its tests. */
const SKIPS_FILE = /(?:pytestmark\b|pytest\.(?:skip|importorskip)|raise |__test__|test\.(?:skip|fixme)|#!\[)/y;

/** Whether the statement at `at` runs only under a condition. */
function isGuarded(source: Source, at: number): boolean {
  const block = source.parent(at);
  const opening = source.code.slice(Math.max(0, block - 200), Math.max(0, block)).trimEnd();
  const line = opening.slice(opening.lastIndexOf('\n') + 1);
  return isConditional(source, at, block) || /\b(?:if|elif|else|except|catch)\b/.test(line);
}

/** A Go file with a build constraint is left out of some runs, or of all. */
function skippedByBuildTag(source: Source): number {
  const constraint = source.comments.map((comment) => GO_BUILD_TAG.exec(comment)?.[1]).find(Boolean);
  if (constraint === undefined) return SKIPPED.never;
  return /\b(?:ignore|never|skip|disabled?|false)\b/.test(constraint) ? SKIPPED.always : SKIPPED.sometimes;
}

/** Reads the tests of one side of a file. */
class TestFileReader {
  readonly #source: Source;
  readonly #frameworks: Frameworks;
  readonly #blocks: Block[];
  readonly #innermost: Int32Array;
  readonly #dead: Uint8Array;
  /** One for each block, whatever its kind. */
  readonly #tests: Test[];
  readonly #shared: Test;

  constructor(path: string, source: Source, frameworks: Frameworks, blocks: Block[]) {
    this.#source = source;
    this.#frameworks = frameworks;
    this.#blocks = blocks;
    this.#innermost = indexBlocks(blocks, source.code.length);
    this.#dead = markDeadCode(source);
    this.#shared = {
      path,
      stem: stem(path),
      shared: true,
      name: '',
      suite: '',
      words: [],
      assertions: [],
      skipped: skippedByBuildTag(source),
      focused: false,
      discovered: !frameworks.needsTestPath || frameworks.testPath.test(path),
      parameterised: false,
    };
    this.#tests = blocks.map(() => ({ ...this.#shared, shared: false, assertions: [] }));
  }

  read(): Test[] {
    this.#readAssertions();
    this.#readSkips();
    this.#readEarlyReturns();
    this.#inherit();
    this.#readWords();
    return [this.#shared, ...this.#tests.filter((_, index) => this.#blocks[index]?.kind === 'test')];
  }

  #blockAt(at: number): Block | undefined {
    return this.#blocks[this.#innermost[at] ?? -1];
  }

  #testAt(at: number): Test {
    return this.#tests[this.#innermost[at] ?? -1] ?? this.#shared;
  }

  #text({ start, end }: Range): string {
    return this.#source.text.slice(start, Math.min(end, start + 300));
  }

  #readAssertions(): void {
    const helpers = new Map<string, number>();
    for (const { at } of findAssertions(this.#source, this.#frameworks, this.#dead)) {
      const block = this.#blockAt(at);
      if (block?.kind === 'function')
        helpers.set(this.#text(block.name), (helpers.get(this.#text(block.name)) ?? 0) + 1);
    }
    for (const assertion of findAssertions(this.#source, this.#frameworks, this.#dead, helpers)) {
      const inTest = this.#blockAt(assertion.at)?.kind === 'test';
      (inTest ? this.#testAt(assertion.at) : this.#shared).assertions.push(assertion);
    }
  }

  #readSkips(): void {
    const { skip, skipIf, focus } = this.#frameworks;
    const { code } = this.#source;
    for (const { index } of code.matchAll(skip)) {
      this.#skip(index, isGuarded(this.#source, index) ? SKIPPED.sometimes : SKIPPED.always);
    }
    for (const { index } of code.matchAll(skipIf)) this.#skip(index, SKIPPED.sometimes);
    for (const { index } of focus ? code.matchAll(focus) : []) this.#testAt(index).focused = true;
  }

  #skip(at: number, skipped: number): void {
    const block = this.#blockAt(at);
    let test = this.#testAt(at);
    if (block?.kind === 'function' && /^(?:set_?up|before)/i.test(this.#text(block.name)))
      test = this.#testAt(block.start - 1);
    else if (!block && !this.#skipsFile(at)) return;
    test.skipped = Math.max(test.skipped, skipped);
  }

  #skipsFile(at: number): boolean {
    const source = this.#source;
    const statement = source.code[source.parent(at)] === '[' ? source.parent(at) : at;
    return source.match(SKIPS_FILE, source.skipSpace(source.statementStart(statement))) !== null;
  }

  /** A return before a test's first assertion skips the test. */
  #readEarlyReturns(): void {
    const source = this.#source;
    for (const { index } of source.code.matchAll(BARE_RETURN)) {
      const block = this.#blockAt(index);
      const test = this.#testAt(index);
      const [first] = test.assertions;
      if (block?.kind !== 'test' || (first && first.at < index)) continue;
      const parent = source.parent(index);
      const guarded = isGuarded(source, index);
      if (guarded && first && (parent === block.body || source.parent(parent) === block.body))
        this.#skip(index, SKIPPED.sometimes);
      else if (
        !guarded &&
        parent === block.body &&
        source.skipSpace(source.statementEnd(index) + 1) < source.after(parent) - 1
      ) {
        this.#skip(index, SKIPPED.always);
      }
    }
  }

  /** Passes each group's name, skip and focus to what it holds. */
  #inherit(): void {
    const open: { end: number; test: Test }[] = [];
    for (const block of this.#blocks) {
      while ((open.at(-1)?.end ?? Number.POSITIVE_INFINITY) <= block.start) open.pop();
      const parent = open.at(-1)?.test ?? this.#shared;
      const test = this.#testAt(block.start);
      test.name = nameWords(this.#text(block.name)).join(' ');
      test.suite = parent.name;
      test.skipped =
        this.#dead[block.start] || block.unregistered ? SKIPPED.always : Math.max(test.skipped, parent.skipped);
      test.focused ||= parent.focused;
      open.push({ end: block.end, test });
    }
  }

  #readWords(): void {
    const source = this.#source;
    const tests = this.#blocks.filter(({ kind }) => kind === 'test');
    for (const { start, name, end } of tests) {
      const test = this.#testAt(start);
      test.words = [...wordsIn(source, { start, end: name.start }), ...wordsIn(source, { start: name.end, end })];
      // A name that is computed belongs to a test in a loop.
      test.parameterised = PARAMETERISED.test(source.code.slice(start, end)) || /\$\{|\+|^\w+\./.test(this.#text(name));
    }
    const imports = Array.from(source.code.matchAll(IMPORT), ({ 0: line, index }) => ({
      start: index,
      end: index + line.length,
    }));
    const excluded = [...tests, ...imports, { start: source.code.length, end: 0 }].toSorted(
      (a, b) => a.start - b.start,
    );
    let from = 0;
    this.#shared.words = excluded.flatMap(({ start, end }) => {
      const words = wordsIn(source, { start: from, end: start });
      from = Math.max(from, end);
      return words;
    });
  }
}

/** The tests of one side of a file, after its shared code. A file of production code has neither. */
export function readTests(path: string, language: LanguageName, source: Source): Test[] {
  const frameworks = FRAMEWORKS[language];
  const inTestPath = frameworks.testPath.test(path);
  const blocks = findBlocks(source, frameworks, inTestPath);
  if (!inTestPath && !blocks.some(({ kind }) => kind === 'test')) return [];
  const tests = new TestFileReader(path, source, frameworks, blocks).read();
  if (inTestPath) return tests;
  // Elsewhere, the code around the tests is the product, and so is a function that only has the name of a test.
  return tests.filter((test) => !test.shared && (test.discovered || test.assertions.length > 0 || test.skipped > 0));
}
