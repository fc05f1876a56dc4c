/** The syntax tree that every format is parsed into. Each node keeps its line number, and a scalar its source text. */
export type SourceNode = Scalar | List | Mapping;

export interface Scalar {
  kind: 'scalar';
  line: number;
  text: string;
  /** `text` as the file format interprets it. String fields use `text` instead. */
  value: string | number | boolean | null;
  /** The file's delimiter, if this is a CSV cell. A cell may hold a list, and the delimiter hints at its number format. */
  delimiter?: string;
}

export interface List {
  kind: 'list';
  line: number;
  items: SourceNode[];
}

export interface Mapping {
  kind: 'mapping';
  line: number;
  entries: Entry[];
}

export interface Entry {
  name: string;
  line: number;
  value: SourceNode;
  /** True if the entry came from a YAML merge key (`<<`). An earlier entry with the same name overrides it. */
  isMerged?: boolean;
}

export const textNode = (line: number, text: string): Scalar => ({ kind: 'scalar', line, text, value: text });
