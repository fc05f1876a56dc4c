import { posix } from 'node:path';
import { GlobError } from '../../jobs/scope/pattern.ts';
import { normalizeScope, writableIn } from '../../jobs/scope/scope.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import { foldersIn } from '../for-each/select.ts';

/** Each glob is matched against every path, so this bounds the time for a huge batch. Later globs are taken to match. */
const MAX_COMPARISONS = 500_000;

const GLOB_SYNTAX = /[\\*?[{]/;
const SEPARATOR = /(?:[\s;|，；、]|,(?![^{}]*\}))+(?:(?:and|&)\s+)?/;
/** A list marker, quotes or white space before a path. */
const LEADING = /^(?:[-*•]\s|[\s"'`“”‘’„«»])+/;
/** Quotes, white space, a line number or the end of a sentence after a path. */
const TRAILING = /(?::\d{1,9}){0,2}(?<!\/)[\s"'`“”‘’«».,;]{0,8}$/;

const withoutDecoration = (text: string): string =>
  text
    .replace(/\p{Cf}/gu, '')
    .replace(LEADING, '')
    .replace(TRAILING, '');

const looksLikePath = (text: string): boolean => /\/|\.\w{1,10}$/.test(text);

/** Paths that differ only in case, Unicode form or the length of a dash have the same folded form. */
const folded = (path: string): string =>
  path
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\p{Pd}/gu, '-');

const plain = (path: string): string => posix.normalize(path).replace(/\/$/, '');

/** The entries of a job's fields that name paths in the repository. */
export function pathsIn({ scope = [], attach = [], setup_inputs = [] }: JobSpec): [field: string, entry: string][] {
  const { write, read } = normalizeScope(scope);
  return Object.entries({ scope: [...write, ...read], attach, setup_inputs }).flatMap(([field, entries]) =>
    entries.map((entry): [string, string] => [field, entry]),
  );
}

/** Tells a misspelt path from one that a job is to create, by whether an obvious other reading of it exists. */
export class PathChecker {
  readonly #files: string[];
  readonly #existing: Set<string>;
  readonly #seen = new Set<string>();
  #byFoldedEnding: Map<string, string | undefined> | undefined;
  #comparisons = 0;

  constructor(files: string[]) {
    this.#files = files;
    this.#existing = new Set(['.', ...files, ...foldersIn(files)]);
  }

  /** Returns the entries that were probably meant, if this one matches nothing. Each entry is reported once. */
  betterReadingOf(entry: string): string[] | undefined {
    if (this.#seen.has(entry)) return undefined;
    this.#seen.add(entry);
    if (this.#matches(entry)) return undefined;

    const bare = withoutDecoration(entry);
    const found = bare && this.#find(bare);
    if (found) return [found];
    const parts = bare.split(SEPARATOR).map(withoutDecoration).filter(Boolean);
    const isList = parts.length > 1 && parts.every((part) => looksLikePath(part) || this.#matches(part));
    if (isList) return parts;
    return bare && bare !== entry ? [bare] : undefined;
  }

  /** Finds an entry as it is, spelt another way, or in another folder. */
  #find(entry: string): string | undefined {
    if (GLOB_SYNTAX.test(entry)) return [entry, `**/${entry}`].find((glob) => this.#matches(glob));
    if (this.#matches(entry)) return entry;
    this.#byFoldedEnding ??= indexEndings(this.#existing);
    const wanted = folded(plain(entry));
    // A path may start with the name of the checkout's own folder.
    const [first = '', ...rest] = plain(entry).split('/');
    const isPrefixed = rest.length > 1 && !this.#existing.has(first) && this.#existing.has(rest.join('/'));
    return this.#byFoldedEnding.get(wanted) ?? (isPrefixed ? rest.join('/') : undefined);
  }

  #matches(entry: string): boolean {
    if (this.#existing.has(plain(entry))) return true;
    if (!GLOB_SYNTAX.test(entry)) return false;
    this.#comparisons += this.#files.length;
    try {
      return this.#comparisons > MAX_COMPARISONS || this.#files.some(writableIn([entry]));
    } catch (error) {
      if (error instanceof GlobError) return false;
      throw error;
    }
  }
}

/** Maps `a/b/c`, `b/c` and `c` to the path `a/b/c`. An ending of several paths maps to none, unless it is a whole path. */
function indexEndings(paths: Set<string>): Map<string, string | undefined> {
  const index = new Map<string, string | undefined>();
  for (const path of paths) {
    const name = folded(path);
    for (let slash = name.indexOf('/'); slash >= 0; slash = name.indexOf('/', slash + 1)) {
      const ending = name.slice(slash + 1);
      index.set(ending, index.has(ending) ? undefined : path);
    }
  }
  for (const path of paths) index.set(folded(path), path);
  return index;
}
