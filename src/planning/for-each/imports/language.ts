import type { SourceFiles } from '../source-files.ts';

/** Returns the committed files that a file uses. Anything from outside the repository is left out. */
export type FindImports = (path: string, text: string) => string[] | Promise<string[]>;

export interface Language {
  /** Matches the paths of its source files. */
  files: RegExp;
  /** Reads what the imports of all files are resolved against, such as manifests. */
  prepare(files: SourceFiles): FindImports | Promise<FindImports>;
}
