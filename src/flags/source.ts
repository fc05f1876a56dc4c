import type { Syntax } from './languages.ts';

export interface Range {
  start: number;
  end: number;
}

const OPENERS = '([{';
const CLOSERS = ')]}';
const blank = (text: string): string => text.replace(/.+/g, (line) => ' '.repeat(line.length));

/** A file's text with its comments, strings and brackets found. Every view of it has the same offsets. */
export class Source {
  /** The text with comments blanked. */
  readonly text: string;
  /** The text with comments blanked, and each string turned into spaces between two double quotes. */
  readonly code: string;
  readonly comments: string[] = [];
  readonly #closers: Int32Array;
  readonly #parents: Int32Array;

  constructor(original: string, syntax: Syntax) {
    this.text = original.replace(syntax.commentOrString, (match, comment?: string) => {
      if (comment === undefined) return match;
      this.comments.push(comment);
      return blank(comment);
    });
    this.code = original.replace(syntax.commentOrString, (match, comment?: string) =>
      comment === undefined && match.length > 1 ? `"${' '.repeat(match.length - 2)}"` : blank(match),
    );
    this.#closers = new Int32Array(original.length);
    this.#parents = new Int32Array(original.length);
    this.#matchBrackets(syntax.indented ?? false);
  }

  codeIn({ start, end }: Range): string {
    return this.code.slice(start, end);
  }

  textIn({ start, end }: Range): string {
    return this.text.slice(start, end);
  }

  /** Whether a bracket, a string or an indented block opens at `at`. */
  opens(at: number): boolean {
    return (this.#closers[at] ?? 0) > 0;
  }

  /** The offset after the bracket, string or block that opens at `at`, or after the character there. */
  after(at: number): number {
    return (this.#closers[at] || at) + 1;
  }

  /** Where the innermost bracket or block around `at` opens, or -1. */
  parent(at: number): number {
    return this.#parents[at] ?? -1;
  }

  /** The first offset from `at` that is not white space. */
  skipSpace(at: number): number {
    return at + (this.match(/\s*/y, at)?.[0].length ?? 0);
  }

  /** Tries a sticky pattern on the code at `at`. */
  match(pattern: RegExp, at: number): RegExpExecArray | null {
    pattern.lastIndex = at;
    return pattern.exec(this.code);
  }

  /** Where the statement around `at` starts on its line, no earlier than `limit`. */
  statementStart(at: number, limit = 0): number {
    let start = at;
    const parent = this.parent(at);
    while (start > Math.max(limit, parent + 1, at - 200)) {
      if (this.parent(start - 1) === parent && '\n;'.includes(this.code.charAt(start - 1))) break;
      start--;
    }
    return start;
  }

  /** Where the statement around `at` ends, no later than `limit`. A line that starts with a dot continues it. */
  statementEnd(at: number, limit = this.code.length, maxSteps = limit): number {
    let end = at;
    for (let steps = 0; end < limit && steps < maxSteps; steps++) {
      const char = this.code.charAt(end);
      if (char === ';' || CLOSERS.includes(char)) break;
      if (char === '\n' && !this.match(/\s{1,200}\./y, end)) break;
      end = this.after(end);
    }
    return Math.min(end, limit);
  }

  /** The comma-separated items in the bracket that opens at `open`, no further than `limit`. */
  items(open: number, limit = this.code.length): Range[] {
    const items: Range[] = [];
    const close = Math.min(this.after(open) - 1, limit);
    let start = this.skipSpace(open + 1);
    while (start < close) {
      let end = start;
      while (end < close && this.code[end] !== ',') end = this.after(end);
      items.push({ start, end: Math.min(end, close) });
      start = this.skipSpace(end + 1);
    }
    return items;
  }

  /** Records the string that opens at `at`, and returns the offset of its closing quote. */
  #skipString(at: number): number {
    const close = Math.max(at, this.code.indexOf('"', at + 1));
    this.#closers[at] = close;
    this.#parents.fill(this.parent(at), at, close + 1);
    return close;
  }

  /** An indented block opens at the colon that ends a line, and closes at the line break before the dedent. */
  #matchBrackets(indented: boolean): void {
    const { code } = this;
    const open: number[] = [];
    const indents: number[] = [];
    let indent = 0;
    const close = (at: number): void => {
      const opener = open.pop();
      if (opener !== undefined) this.#closers[opener] = at;
    };
    for (let at = 0; at < code.length; at++) {
      const char = code.charAt(at);
      const inBrackets = open.length > indents.length;
      this.#parents[at] = open.at(-1) ?? -1;
      if (char === '"') at = this.#skipString(at);
      else if (OPENERS.includes(char)) open.push(at);
      else if (inBrackets && CLOSERS.includes(char)) close(at);
      else if (!indented || inBrackets) continue;
      else if (char === ':' && this.match(/:[ \t\r]*\n/y, at)) {
        open.push(at);
        indents.push(indent);
      } else if (char === '\n') {
        indent = this.match(/\n([ \t]*)\S/y, at)?.[1]?.length ?? Number.POSITIVE_INFINITY;
        for (; indent <= (indents.at(-1) ?? -1); indents.pop()) close(at);
      }
    }
    while (open.length > 0) close(code.length);
  }
}
