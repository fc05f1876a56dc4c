import { hash } from 'node:crypto';

/** A seeded random generator. Each consumer has its own, so that timing cannot change the numbers that it gets. */
export class SeededRandom {
  readonly #seed: string;
  #draws = 0;

  constructor(...seed: (string | number)[]) {
    this.#seed = seed.join(' ');
  }

  /** An integer from `min` up to, but not including, `bound`. */
  between(min: number, bound: number): number {
    const fraction = Number.parseInt(hash('sha1', `${this.#seed} ${this.#draws++}`).slice(0, 12), 16) / 2 ** 48;
    return min + Math.floor(fraction * (bound - min));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length)] as Item;
  }

  shuffle<Item>(items: readonly Item[]): Item[] {
    const remaining = [...items];
    return items.flatMap(() => remaining.splice(this.between(0, remaining.length), 1));
  }
}
