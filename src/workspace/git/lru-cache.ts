const MAX_ENTRIES = 4;

/** Caches the last few results of a pure function. */
export class LruCache<Value> {
  readonly #values = new Map<string, Value>();

  async get(key: string, compute: () => Promise<Value>): Promise<Value> {
    const value = this.#values.get(key) ?? (await compute());
    this.#values.delete(key);
    this.#values.set(key, value);
    for (const old of [...this.#values.keys()].slice(0, -MAX_ENTRIES)) this.#values.delete(old);
    return value;
  }
}
