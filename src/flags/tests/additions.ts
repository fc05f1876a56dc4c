import { sumBy } from '../../jobs/collections.ts';
import { pairBy } from '../collections.ts';
import type { Check } from './assertions.ts';
import { SKIPPED } from './skips.ts';
import type { Test } from './test-file.ts';
import { WordIndex } from './word-index.ts';
import { distinct, share, signature, type Word, weight } from './words.ts';

/** How much of an assertion must turn up in a test to count as moved there. The further it moved, the more. */
const MIN_SHARE = { sameTest: 0.65, sameFile: 0.7, otherFile: 0.85 };
/** An assertion with less weight, such as `assert ok`, could belong to any test of its file, so the two tests must be alike too. */
const MIN_WEIGHT = 6;

interface CheckChange {
  removed: Check[];
  /** How many more checks there are now. It is negative if there are fewer. */
  growth: number;
  /** Whether any check is new or was rewritten. */
  rewritten: boolean;
}

export function compareChecks(before: Check[] = [], after: Check[] = []): CheckChange {
  const { removed, added } = pairBy({ removed: before, added: after }, ({ words }) => signature(words));
  const total = (checks: Check[]): number => sumBy(checks, ({ count }) => count);
  return { removed, growth: total(added) - total(removed), rewritten: added.length > 0 };
}

/** The words of a test, as far as a comparison with another test needs them. */
interface Vocabulary {
  texts: Set<string>;
  /** The first few, which keeps the cost of a comparison fixed. */
  sample: Word[];
}

/** What one test gained. */
interface Gain extends Vocabulary {
  test: Test;
  /** The words that it has more of than it needs for the code that it kept. */
  gained: Set<string>;
  /** How many checks of other tests it can still account for. */
  room: number;
  rewritten: boolean;
}

const vocabularyOf = ({ words }: Test): Vocabulary => ({
  texts: new Set(words.map(({ text }) => text)),
  sample: distinct(words).slice(0, 64),
});

/** Whether most of `part` is in `whole`. */
const isPartOf = (part: Vocabulary, whole: Vocabulary): boolean =>
  share(part.sample, ({ text }) => whole.texts.has(text)) >= MIN_SHARE.sameFile;

function gainOf(before: Test | undefined, test: Test): Gain {
  const assertions = compareChecks(before?.assertions, test.assertions);
  // An assertion that now runs in a loop may stand for several, though its text is the same.
  assertions.rewritten ||= test.parameterised && !before?.parameterised && test.assertions.length > 0;
  const counts = new Map<string, number>();
  const count = (words: Word[], step: number): void => {
    for (const { text } of words) counts.set(text, (counts.get(text) ?? 0) + step);
  };
  count(test.words, 1);
  count(before?.words ?? [], -1);
  // A new check may use the words of the checks that it replaces.
  const cases = compareChecks(before?.cases, test.cases);
  // New assertions may spell out what were cases.
  cases.rewritten ||= assertions.growth > 0;
  for (const { removed, rewritten } of [assertions, cases]) {
    for (const { words } of rewritten ? removed : []) count(words, 1);
  }
  const vocabulary = vocabularyOf(test);
  const { growth, rewritten } = assertions;
  return {
    ...vocabulary,
    test,
    gained: new Set([...vocabulary.texts].filter((text) => (counts.get(text) ?? 0) > 0)),
    room: test.parameterised || (test.shared && rewritten) ? Number.POSITIVE_INFINITY : growth,
    rewritten,
  };
}

/** The test code that a change adds. It tells a check that was moved, merged or put in a table from one that was lost. */
export class Additions {
  readonly #gains = new Map<Test, Gain>();
  readonly #sharedByPath = new Map<string, Gain>();
  readonly #index = new WordIndex<Gain>();

  constructor(tests: Test[], predecessors: Map<Test, Test>) {
    for (const test of tests.filter(({ skipped }) => skipped < SKIPPED.always)) {
      const gain = gainOf(predecessors.get(test), test);
      this.#gains.set(test, gain);
      if (test.shared) this.#sharedByPath.set(test.path, gain);
      if (gain.room > 0) this.#index.add(gain, test.stem, test.parameterised ? gain.texts : gain.gained);
    }
  }

  /** How many of `checks`, which `origin` no longer has, are nowhere in the added code. */
  countLost(origin: Test, successor: Test | undefined, checks: { words: Word[] }[]): number {
    const old = vocabularyOf(origin);
    const current = successor && this.#gains.get(successor);

    const isNewHome = (gain: Gain, words: Word[]): boolean => {
      const sameFile = gain.test.stem === origin.stem;
      if (!successor && sameFile && this.#hasCase(gain, old)) return true;
      if (!this.#holds(gain, words, MIN_SHARE[sameFile ? 'sameFile' : 'otherFile'])) return false;
      // A helper runs only if a test is left to call it.
      if (gain.test.shared) return origin.shared || successor !== undefined;
      return (sameFile && weight(words) >= MIN_WEIGHT) || isPartOf(gain, old) || isPartOf(old, gain);
    };

    let lost = 0;
    for (const words of checks.map((check) => distinct(check.words))) {
      if (current?.rewritten && this.#holds(current, words, MIN_SHARE.sameTest)) continue;
      const home = this.#index
        .search(origin.stem, [...old.sample, ...words], ({ room }) => room > 0)
        .find((gain) => isNewHome(gain, words));
      if (home) home.room--;
      else lost++;
    }
    return lost;
  }

  /** Whether a parameterised test has the code of `old`, and has gained its values as a case. */
  #hasCase(gain: Gain, old: Vocabulary): boolean {
    const values = old.sample.filter(({ kind }) => kind === 'literal');
    return gain.test.parameterised && values.length > 0 && this.#holds(gain, values, 1) && isPartOf(old, gain);
  }

  /** Whether a test now has a check's words. The check's values must be new in it, or in a table of its file. */
  #holds({ test, gained, texts }: Gain, words: Word[], minShare: number): boolean {
    const shared = this.#sharedByPath.get(test.path);
    const isNew = ({ text }: Word): boolean => gained.has(text) || Boolean(shared?.gained.has(text));
    const isPresent = (word: Word): boolean => isNew(word) || (word.kind !== 'literal' && texts.has(word.text));
    return (words.length === 0 || words.some(isNew)) && share(words, isPresent) >= minShare;
  }
}
