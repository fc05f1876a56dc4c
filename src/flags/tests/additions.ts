import { pairBy } from '../collections.ts';
import type { Check } from './assertions.ts';
import { SKIPPED } from './skips.ts';
import type { Test } from './test-file.ts';
import { WordIndex } from './word-index.ts';
import { distinct, share, signature, type Word, weight } from './words.ts';

/** How much of an assertion must turn up in a test to count as moved there. An unrelated file needs more proof. */
const MIN_SHARE = { sameFile: 0.7, otherFile: 0.85 };
/** An assertion with less weight, such as `assert ok`, could belong to any test, so the tests must be alike too. */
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
  const growth = added.reduce((sum, { count }) => sum + count, 0) - removed.length;
  return { removed, growth, rewritten: added.length > 0 };
}

/** What one test gained. */
interface Gain {
  /** The words that it has more of than it needs for the code that it kept. */
  gained: Set<string>;
  words: Word[];
  texts: Set<string>;
  /** How many assertions of other tests it can still account for. */
  room: number;
  rewritten: boolean;
}

function gainOf(before: Test | undefined, after: Test): Gain {
  const { removed, growth, rewritten } = compareChecks(before?.assertions, after.assertions);
  const counts = new Map<string, number>();
  const count = (words: Word[], step: number): void => {
    for (const { text } of words) counts.set(text, (counts.get(text) ?? 0) + step);
  };
  count(after.words, 1);
  count(before?.words ?? [], -1);
  for (const { words } of removed) count(words, 1);
  const texts = new Set(after.words.map(({ text }) => text));
  const gained = new Set([...texts].filter((text) => (counts.get(text) ?? 0) > 0));
  const room = after.parameterised || (after.shared && rewritten) ? Number.POSITIVE_INFINITY : growth;
  return { gained, words: distinct(after.words).slice(0, 64), texts, room, rewritten };
}

/** The test code that a change adds. It tells an assertion that was moved, merged or tabulated from one that was lost. */
export class Additions {
  readonly #gains = new Map<Test, Gain>();
  readonly #sharedByPath = new Map<string, Gain>();
  readonly #index = new WordIndex();
  #anyTestRewritten = false;

  constructor(tests: Test[], predecessors: Map<Test, Test>) {
    for (const test of tests.filter(({ skipped }) => skipped < SKIPPED.always)) {
      const gain = gainOf(predecessors.get(test), test);
      this.#gains.set(test, gain);
      if (test.shared) this.#sharedByPath.set(test.path, gain);
      else this.#anyTestRewritten ||= gain.rewritten;
      if (gain.room > 0) this.#index.add(test, test.parameterised ? gain.texts : gain.gained);
    }
  }

  /** How many of `assertions`, which `origin` no longer has, are nowhere in the added code. */
  countLost(origin: Test, successor: Test | undefined, assertions: Word[][]): number {
    const context = distinct(origin.words).slice(0, 64);
    const texts = new Set(origin.words.map(({ text }) => text));
    const alike = (gain: Gain): boolean =>
      share(context, ({ text }) => gain.texts.has(text)) >= 0.6 ||
      share(gain.words, ({ text }) => texts.has(text)) >= 0.6;

    return assertions.map(distinct).filter((words) => {
      if (successor && this.#gains.get(successor)?.rewritten && this.#holds(successor, words, MIN_SHARE.sameFile))
        return false;
      for (const test of this.#index.search(origin, [...context, ...words])) {
        const gain = this.#gains.get(test);
        const sameFile = test.stem === origin.stem;
        // Assertions outside any test run only if a test is left to call them.
        if (test.shared && !successor && !origin.shared && !this.#anyTestRewritten) continue;
        if (!gain || gain.room <= 0 || !this.#holds(test, words, MIN_SHARE[sameFile ? 'sameFile' : 'otherFile']))
          continue;
        if (weight(words) < MIN_WEIGHT && !(sameFile && test.shared) && !alike(gain)) continue;
        gain.room--;
        return false;
      }
      return true;
    }).length;
  }

  /** Whether `test` now has an assertion's words. Its values must be new there, or in a table of the same file. */
  #holds(test: Test, words: Word[], minShare: number): boolean {
    const own = this.#gains.get(test);
    const shared = this.#sharedByPath.get(test.path);
    const gained = ({ text }: Word): boolean => Boolean(own?.gained.has(text) || shared?.gained.has(text));
    const present = (word: Word): boolean =>
      gained(word) || (word.kind !== 'literal' && Boolean(own?.texts.has(word.text)));
    return (words.length === 0 || words.some(gained)) && share(words, present) >= minShare;
  }
}
