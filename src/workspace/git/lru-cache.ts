/** Caches the latest results of a pure function, up to a total size. By default each result has size 1. */
export class LruCache<Value> {
  readonly #values = new Map<string, Value>();
  readonly #maxSize: number;
  readonly #sizeOf: (value: Value) => number;
  #size = 0;

  constructor(maxSize: number, sizeOf: (value: Value) => number = () => 1) {
    this.#maxSize = maxSize;
    this.#sizeOf = sizeOf;
  }

  has(key: string): boolean {
    return this.#values.has(key);
  }

  async get(key: string, compute: () => Promise<Value>): Promise<Value> {
    const value = this.#values.get(key) ?? (await compute());
    if (!this.#values.delete(key)) this.#size += this.#sizeOf(value);
    this.#values.set(key, value);
    if (this.#size > this.#maxSize) this.#evict();
    return value;
  }

  #evict(): void {
    for (const [key, value] of this.#values) {
      if (this.#size <= this.#maxSize) return;
      this.#values.delete(key);
      this.#size -= this.#sizeOf(value);
    }
  }
}
