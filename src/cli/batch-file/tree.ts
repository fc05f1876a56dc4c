/** What every format is read into: values that still know their line, and the text that was typed. */
export type Tree = Scalar | List | Fields;

export interface Scalar {
  kind: 'scalar';
  line: number;
  text: string;
  /** What the format makes of `text`. It counts only where the field does not call for text. */
  value: string | number | boolean | null;
  /** Set for a table's cell, which may hold a list, and whose numbers follow the habits of its spreadsheet. */
  delimiter?: string;
}

export interface List {
  kind: 'list';
  line: number;
  items: Tree[];
}

export interface Fields {
  kind: 'fields';
  line: number;
  entries: Entry[];
}

export interface Entry {
  name: string;
  line: number;
  value: Tree;
  /** It came from a YAML merge key, so an earlier entry of the same name wins. */
  isMerged?: boolean;
}

export const textAt = (line: number, text: string): Scalar => ({ kind: 'scalar', line, text, value: text });

/** Deeper than any batch, and far from the end of the stack. */
export const MAX_DEPTH = 64;

/** Tells the user of something that is valid, but may not be what they meant. */
export type Warn = (line: number, message: string) => void;

/** Why a file cannot be read. */
export class Misread extends Error {
  readonly line: number | undefined;

  constructor(line: number | undefined, message: string) {
    super(message);
    this.line = line;
  }
}

export const tooDeep = (line: number): Misread =>
  new Misread(line, `This is nested more than ${MAX_DEPTH} levels deep. Flatten it`);

/** Enough of a user's text for them to know it again. */
export const excerpt = (text: string): string => JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}…` : text);
