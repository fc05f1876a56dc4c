import { type LanguageName, languageOf } from './languages.ts';
import { Source } from './source.ts';

/** `before` is undefined for an added file, and `after` for a deleted one. A side that was not read is ''. */
export interface ChangedFile {
  path: string;
  before?: string;
  after?: string;
  /** Why its text was not read. */
  unreadReason?: string;
}

export interface SourceChange {
  path: string;
  language: LanguageName | undefined;
  before: Source;
  after: Source;
}

/** What one kind of flag says, by path. */
export type Details = Map<string, string>;

/** Scans both sides of a file, if its language is known. A missing side is empty. */
export function scanChange({ path, before = '', after = '' }: ChangedFile): SourceChange | undefined {
  const language = languageOf(path);
  if (!language) return undefined;
  return { path, language: language.name, before: new Source(before, language), after: new Source(after, language) };
}

export const fileName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** What a file's name keeps when the file is moved or translated: `cart` for both `CartTest.java` and `test_cart.py`. */
export const stem = (path: string): string =>
  fileName(path)
    .toLowerCase()
    .replace(/\.\w+$|tests?|spec|[\W_]/g, '');
