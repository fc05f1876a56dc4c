import { hash } from 'node:crypto';

/** Random numbers that follow from a seed. Each user has dice of its own, so that timing cannot change its rolls. */
export class Dice {
  readonly #seed: string;
  #rolls = 0;

  constructor(...seed: (string | number)[]) {
    this.#seed = seed.join(' ');
  }

  /** From `least` up to, but not including, `bound`. */
  between(least: number, bound: number): number {
    const fraction = Number.parseInt(hash('sha1', `${this.#seed} ${this.#rolls++}`).slice(0, 12), 16) / 2 ** 48;
    return least + Math.floor(fraction * (bound - least));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length)] as Item;
  }

  shuffle<Item>(items: readonly Item[]): Item[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.between(0, left.length), 1));
  }
}
