import { type Entry, excerpt, MAX_DEPTH, Misread, type Scalar, type Tree, textAt, tooDeep } from './tree.ts';

const GAP = /\s+|\/\/.*|#.*|\/\*[\s\S]*?\*\//y;
const WORD = /[^\s,:[\]{}]+/y;
const LITERAL = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;

/** Every value in the text, one after another. Comments and trailing commas are allowed, as editors allow them. */
export const readJson = (text: string, firstLine = 1): Tree[] => new JsonReader(text, firstLine).values();

/** Line by line, so that a line which was cut short is the one that is blamed. */
export function readJsonLines(text: string): Tree[] {
  const isSpreadOverLines = /^\s*(\[|\{\s*\n)/.test(text);
  return isSpreadOverLines ? readJson(text) : text.split('\n').flatMap((line, index) => readJson(line, index + 1));
}

/** `JSON.parse` gives no lines, keeps only the last of two fields with one name, and rounds long numbers. */
class JsonReader {
  readonly #text: string;
  #at = 0;
  #line: number;

  constructor(text: string, firstLine: number) {
    this.#text = text;
    this.#line = firstLine;
  }

  values(): Tree[] {
    const values: Tree[] = [];
    while (this.#peek() !== undefined) {
      values.push(this.#value(0));
      this.#take(',');
    }
    return values;
  }

  #value(depth: number): Tree {
    const next = this.#peek();
    const line = this.#line;
    if (depth > MAX_DEPTH) throw tooDeep(line);
    if (next === '{') return { kind: 'fields', line, entries: this.#until('}', () => this.#entry(depth + 1)) };
    if (next === '[') return { kind: 'list', line, items: this.#until(']', () => this.#value(depth + 1)) };
    return next === '"' ? textAt(line, this.#string()) : this.#literal();
  }

  #until<Item>(closer: string, read: () => Item): Item[] {
    const line = this.#line;
    const opener = this.#text[this.#at++];
    const items: Item[] = [];
    while (!this.#take(closer)) {
      if (this.#peek() === undefined) throw new Misread(line, `This "${opener}" is never closed. Add its "${closer}"`);
      items.push(read());
      if (!this.#take(',') && (this.#peek() ?? closer) !== closer) throw this.#expected(`a comma or "${closer}"`);
    }
    return items;
  }

  #entry(depth: number): Entry {
    if (this.#peek() !== '"') throw this.#expected('a field name in straight double quotes');
    const line = this.#line;
    const name = this.#string();
    if (!this.#take(':')) throw this.#expected('a colon');
    return { name, line, value: this.#value(depth) };
  }

  #string(): string {
    const start = this.#at++;
    for (let char = this.#text[this.#at++]; char !== '"'; char = this.#text[this.#at++]) {
      if (char === '\\') this.#at += 1;
      if (char === undefined || char === '\n') {
        throw new Misread(this.#line, 'This text has no closing quote on its line. Write a line break as \\n');
      }
    }
    try {
      return JSON.parse(this.#text.slice(start, this.#at)) as string;
    } catch {
      throw new Misread(this.#line, 'This text is not valid JSON. Write a backslash as \\\\ and a tab as \\t');
    }
  }

  #literal(): Scalar {
    const text = this.#match(WORD) ?? '';
    if (!LITERAL.test(text)) throw this.#expected('a JSON value, such as text in straight double quotes');
    this.#at += text.length;
    return { kind: 'scalar', line: this.#line, text, value: JSON.parse(text) as Scalar['value'] };
  }

  #take(char: string): boolean {
    const isNext = this.#peek() === char;
    if (isNext) this.#at += 1;
    return isNext;
  }

  #peek(): string | undefined {
    for (let gap = this.#match(GAP); gap; gap = this.#match(GAP)) {
      this.#at += gap.length;
      this.#line += gap.split('\n').length - 1;
    }
    return this.#text[this.#at];
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    return pattern.exec(this.#text)?.[0];
  }

  #expected(what: string): Misread {
    const found = this.#match(/.+/y);
    return new Misread(this.#line, `Expected ${what}, but found ${found ? excerpt(found) : 'no more text'}`);
  }
}
