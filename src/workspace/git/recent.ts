const KEPT = 4;

/** The last few answers to a question whose answer never changes. Starting git costs more than most of its work. */
export class Recent<Answer> {
  readonly #answers = new Map<string, Answer>();

  async get(key: string, find: () => Promise<Answer>): Promise<Answer> {
    const answer = this.#answers.get(key) ?? (await find());
    this.#answers.delete(key);
    this.#answers.set(key, answer);
    for (const old of [...this.#answers.keys()].slice(0, -KEPT)) this.#answers.delete(old);
    return answer;
  }
}
