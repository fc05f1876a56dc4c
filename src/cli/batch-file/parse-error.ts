/** The nesting limit. No real batch comes near it, and it is far from overflowing the stack. */
export const MAX_DEPTH = 64;

/** Reports input that is valid but probably a mistake. */
export type Warn = (line: number, message: string) => void;

/** A batch file cannot be read. `line` is undefined if the error concerns the whole file. */
export class ParseError extends Error {
  readonly line: number | undefined;

  constructor(line: number | undefined, message: string) {
    super(message);
    this.line = line;
  }
}

export const tooDeepError = (line: number): ParseError =>
  new ParseError(line, `This value is nested more than ${MAX_DEPTH} levels deep. Flatten it`);

/** Quotes the start of the user's text, for an error message. */
export const excerpt = (text: string): string => JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}…` : text);
