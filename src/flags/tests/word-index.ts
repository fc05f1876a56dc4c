import type { Test } from './test-file.ts';
import type { Word } from './words.ts';

/** These limits keep a search's cost fixed, however many tests a change has. */
const MAX_TESTS_PER_WORD = 24;
const MAX_WORDS = 48;
const MAX_RESULTS = 12;

/** Finds the tests that have most in common with a piece of code, so that not every pair needs comparing. */
export class WordIndex {
  readonly #tests = new Map<string, Test[]>();

  add(test: Test, words: Iterable<string>): void {
    for (const key of keys(test, ['', ...words])) {
      const tests = this.#tests.get(key) ?? [];
      if (tests.length < MAX_TESTS_PER_WORD) tests.push(test);
      this.#tests.set(key, tests);
    }
  }

  /** The best candidates first. A rare word counts for more, and so does a file with the name of `origin`'s file. */
  search(origin: Test, words: Word[]): Test[] {
    const scores = new Map<Test, number>();
    for (const key of keys(origin, ['', ...words.slice(-MAX_WORDS).map(({ text }) => text)])) {
      const tests = this.#tests.get(key) ?? [];
      for (const test of tests) scores.set(test, (scores.get(test) ?? 0) + 1 / tests.length);
    }
    return [...scores]
      .toSorted(([, a], [, b]) => b - a)
      .slice(0, MAX_RESULTS)
      .map(([test]) => test);
  }
}

const keys = ({ stem }: Test, words: string[]): string[] => words.flatMap((word) => [word, `${stem}/${word}`]);
