import { posix } from 'node:path';
import { append, nearestTo, type SourceFiles } from '../source-files.ts';
import { isName, stringIn, tokenize } from '../tokens.ts';
import type { Language } from './language.ts';

interface GoFile {
  package: string;
  imports: string[];
  /** The top-level functions, types, variables and constants. */
  declared: Set<string>;
  /** The unqualified names that the file uses and does not declare. */
  used: Set<string>;
}

const DECLARATION_KEYWORDS = new Set(['import', 'type', 'var', 'const']);
/** Bounds the work for a long list, which is read again from each of its names. */
const MAX_LISTED_NAMES = 64;
const isTest = (path: string): boolean => path.endsWith('_test.go');

/** A file uses every file of the packages that it imports, and the files of its own package whose names it mentions. */
export const go: Language = {
  files: /\.go$/,
  async prepare(files) {
    const folderOf = await packageResolver(files);
    const filesIn = new Map<string, string[]>();
    for (const path of files.paths) if (go.files.test(path)) append(filesIn, posix.dirname(path), path);

    // Files are visited folder by folder, so only the latest folder is kept.
    let siblings = new Map<string, GoFile>();
    return async (path) => {
      if (!siblings.has(path)) {
        siblings = new Map();
        for await (const [other, text] of files.read(filesIn.get(posix.dirname(path)) ?? []))
          siblings.set(other, parseGo(text));
      }
      const file = siblings.get(path) as GoFile;
      const imported = file.imports.flatMap((name) => filesIn.get(folderOf(path, name) ?? '') ?? []);
      const mentioned = [...siblings].flatMap(([other, { package: name, declared }]) =>
        name === file.package && [...declared].some((it) => file.used.has(it)) ? other : [],
      );
      return [
        ...imported.filter((other) => !isTest(other)),
        ...mentioned.filter((other) => isTest(path) || !isTest(other)),
      ];
    };
  },
};

/** Returns a function that finds the folder for an import path, if it belongs to a module in the repository. */
export async function packageResolver(
  files: SourceFiles,
): Promise<(importer: string, name: string) => string | undefined> {
  const manifestsOf = new Map<string, string[]>();
  for await (const [path, text] of files.read(files.paths.filter((it) => posix.basename(it) === 'go.mod')))
    append(manifestsOf, directivesIn(text, 'module')[0] ?? '', path);

  return (importer, name) => {
    const parts = name.split('/');
    for (let length = parts.length; length > 0; length--) {
      const [manifest] = nearestTo(importer, manifestsOf.get(parts.slice(0, length).join('/')) ?? []);
      if (manifest) return posix.join(posix.dirname(manifest), ...parts.slice(length));
    }
    return undefined;
  };
}

/** Returns the first argument of each such directive in a go.mod or go.work file, whether it is alone or in a block. */
export function directivesIn(text: string, verb: string): string[] {
  const directive = new RegExp(String.raw`^[ \t]*${verb}\b[ \t]*(?:\(([^)]*)\)|(.*))`, 'gm');
  return [...text.replace(/\/\/.*/g, '').matchAll(directive)]
    .flatMap(([, block, single = '']) => (block ?? single).split('\n'))
    .flatMap((line) => /"(.*?)"|`(.*?)`|(\S+)/.exec(line)?.slice(1).find(Boolean) ?? []);
}

export function parseGo(text: string): GoFile {
  const tokens = tokenize(text, 'go');
  const file: GoFile = {
    package: tokens[tokens.indexOf('package') + 1] ?? '',
    imports: [],
    declared: new Set(),
    used: new Set(),
  };
  /** The parameters and variables of the current top-level declaration. */
  const local = new Set<string>();
  /** The names before a `:=`. They hide other names only after their statement, as in `sum := sum(a)`. */
  const pending: string[] = [];
  /** The keyword of the current top-level declaration, and whether it has the form `var ( … )`. */
  let declaration = { keyword: '', isGroup: false };
  let depth = 0;

  for (const [i, token] of tokens.entries()) {
    const [previous = '', next = ''] = [tokens[i - 1], tokens[i + 1]];
    if (/^[({[]$/.test(token)) depth++;
    if (/^[)}\]]$/.test(token)) depth--;
    if (depth === 0 && (DECLARATION_KEYWORDS.has(token) || (token === 'func' && isLineStart(previous)))) {
      declaration = { keyword: token, isGroup: next === '(' && token !== 'func' };
      local.clear();
    }
    if (isLineStart(token) || token === '{') for (const name of pending.splice(0)) local.add(name);

    const imported = declaration.keyword === 'import' && stringIn(token);
    if (imported) file.imports.push(imported);
    if (!isName(token) || previous === '.' || declaration.keyword === 'import' || previous === 'package') continue;

    const isDeclared = declaration.isGroup
      ? depth === 1 && (previous === '(' || isLineStart(previous))
      : depth === 0 && previous === declaration.keyword;
    const names = nameListAt(tokens, i);
    if (isDeclared) for (const name of names) file.declared.add(name);
    else if (tokens[i + 2 * names.length - 1] === ':=') pending.push(token);
    else if (local.has(token)) continue;
    else if (isReference(tokens, i, depth)) file.used.add(token);
    else if (isName(next) && /^\p{Ll}/u.test(token)) local.add(token);
  }
  for (const name of ['_', 'init', 'main', ...file.declared]) file.used.delete(name);
  return file;
}

const isLineStart = (previous: string): boolean => previous === '\n' || previous === ';';

/** Returns the names of the comma-separated list that starts at a token. */
function nameListAt(tokens: string[], start: number): string[] {
  const names = [tokens[start] ?? ''];
  for (let i = start + 1; tokens[i] === ',' && names.length < MAX_LISTED_NAMES; i += 2) names.push(tokens[i + 1] ?? '');
  return names;
}

/** Tells a use of a name from a field, a parameter or a method that is declared with the same name. */
function isReference(tokens: string[], i: number, depth: number): boolean {
  const [previous, next] = [tokens[i - 1], tokens[i + 1]];
  if (next === ':') return previous === 'case';
  if (depth === 0 && previous === ')' && next === '(') return false;
  const startsType = isName(next) || (next === '[' && tokens[i + 2] === ']');
  return !startsType;
}
