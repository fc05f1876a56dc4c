import type { Word } from './words.ts';

/** These limits keep a search's cost fixed, however many tests a change has. */
const MAX_ITEMS_PER_WORD = 24;
const MAX_WORDS = 48;
const MAX_RESULTS = 12;

/** Each word is a key twice: in the whole change, and in files of one stem. The stem alone is a key too. */
const keys = (stem: string, words: string[]): string[] => [
  ...words,
  ...['', ...words].map((word) => `${stem}/${word}`),
];

/** Finds the items that have most in common with a piece of code, so that not every pair needs comparing. */
export class WordIndex<T> {
  readonly #items = new Map<string, T[]>();

  add(item: T, stem: string, words: Iterable<string>): void {
    for (const key of keys(stem, [...words])) {
      const items = this.#items.get(key) ?? [];
      if (items.length < MAX_ITEMS_PER_WORD) items.push(item);
      this.#items.set(key, items);
    }
  }

  /** The best candidates first. A rare word counts for more, and so does the same stem. */
  search(stem: string, words: Word[], accept: (item: T) => boolean = () => true): T[] {
    const scores = new Map<T, number>();
    for (const key of keys(
      stem,
      words.slice(-MAX_WORDS).map(({ text }) => text),
    )) {
      const items = this.#items.get(key) ?? [];
      for (const item of items) scores.set(item, (scores.get(item) ?? 0) + 1 / items.length);
    }
    return [...scores]
      .filter(([item]) => accept(item))
      .toSorted(([, a], [, b]) => b - a)
      .slice(0, MAX_RESULTS)
      .map(([item]) => item);
  }
}
