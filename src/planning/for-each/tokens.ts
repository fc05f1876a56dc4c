// A lexer for Java, Kotlin, Groovy and Go. Their imports and top-level names can be read from tokens alone, which also
// works on code that does not compile. No parser for them is both complete and small enough to bundle.

interface Syntax {
  /** The quotes in which a backslash is plain text. */
  rawQuotes: string[];
  /** Whether `${…}` in double quotes is code. */
  interpolates?: boolean;
  nestsComments?: boolean;
  /** Whether a line break is a token. */
  keepsNewlines?: boolean;
}

const SYNTAXES = {
  java: { rawQuotes: [] },
  kotlin: { rawQuotes: ['"""', '`'], interpolates: true, nestsComments: true },
  groovy: { rawQuotes: [], interpolates: true },
  go: { rawQuotes: ['`'], keepsNewlines: true },
} satisfies Record<string, Syntax>;

const CODE_TOKEN = /[\p{L}\p{N}_$]+|\/\/.*|\/\*|"""|'''|\.\.+|::|\?:|:=|->|[=!]=|\S|\n/gu;
const COMMENT_PART = /\/\*|\*\//g;
const STRING_PART = /\\[^]?|\$\{|["'`\n]/g;
const QUOTES = new Set(['"', "'", '`', '"""', "'''"]);
const NAME = /^[\p{L}_$][\p{L}\p{N}_$]*$/u;

export const isName = (token = ''): boolean => NAME.test(token);

/** Returns the text of a string token, with its escapes as they were written, or undefined for any other token. */
export const stringIn = (token = ''): string | undefined => (token.startsWith('"') ? token.slice(1, -1) : undefined);

/** Splits source code into tokens, without comments. Every string becomes one token in double quotes. */
export function tokenize(text: string, language: keyof typeof SYNTAXES): string[] {
  const syntax: Syntax = SYNTAXES[language];
  const tokens: string[] = [];
  let at = 0;

  function next(pattern: RegExp): string | undefined {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    at = match ? pattern.lastIndex : text.length;
    return match?.[0];
  }

  function readCode(isInterpolation: boolean): void {
    let depth = 0;
    for (let token = next(CODE_TOKEN); token; token = next(CODE_TOKEN)) {
      if (token === '{') depth++;
      if (token === '}' && depth-- === 0 && isInterpolation) return;
      if (token === '/*') skipComment();
      else if (QUOTES.has(token)) readString(token);
      else if (token === '\n' ? syntax.keepsNewlines : !token.startsWith('//')) tokens.push(token);
    }
  }

  function skipComment(): void {
    for (let depth = 1; depth > 0 && at < text.length; ) {
      if (next(COMMENT_PART) === '*/') depth--;
      else if (syntax.nestsComments) depth++;
      // The star may also start the end of the comment.
      else if (at < text.length) at--;
    }
  }

  function readString(quote: string): void {
    // In Kotlin, `$$` before a string makes `${` plain text.
    const interpolates = syntax.interpolates && quote.startsWith('"') && !tokens.at(-1)?.startsWith('$$');
    const [start, position] = [at, tokens.push('') - 1];
    for (let part = next(STRING_PART); part; part = next(STRING_PART)) {
      if (part === '${' && interpolates) readCode(true);
      else if (part.startsWith('\\') && syntax.rawQuotes.includes(quote)) at -= part.length - 1;
      // An unclosed string ends with its line, so that it does not swallow the rest of the file.
      else if (part === '\n' && (quote === '"' || quote === "'")) break;
      else if (part === quote || (part === quote[0] && endsTripleQuote(quote))) break;
    }
    const content = text.slice(start, at - 1);
    at += quote.length - 1;
    tokens[position] = language === 'kotlin' && quote === '`' && isName(content) ? content : `"${content}"`;
  }

  /** Of more than three quotes in a row, the last three close the string. */
  const endsTripleQuote = (quote: string): boolean => text.startsWith(quote, at - 1) && text[at + 2] !== quote[0];

  readCode(false);
  return tokens;
}

/** Returns the parts of the dotted name, such as `a.b.C` or `a.b.*`, that starts at a token. */
export function dottedNameAt(tokens: string[], start: number): string[] {
  const parts = [tokens[start] ?? ''];
  for (let i = start + 1; tokens[i] === '.' && (isName(tokens[i + 1]) || tokens[i + 1] === '*'); i += 2)
    parts.push(tokens[i + 1] ?? '');
  return parts;
}
