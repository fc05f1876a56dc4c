/** One part of a path, between slashes. */
export type Segment =
  | { kind: 'name'; name: string }
  /** A segment with wildcards. Every name that it matches starts with `head` and ends with `tail`. */
  | { kind: 'wild'; head: string; tail: string; matches: (name: string) => boolean }
  /** `**`: any number of parts. */
  | { kind: 'any' };

export type Pattern = Segment[];

export class GlobError extends Error {}

export const ANY: Segment = { kind: 'any' };

const MAX_ALTERNATIVES = 256;
const MAX_SEGMENTS = 128;
/** Each additional star multiplies the worst-case time of a match. */
const MAX_STARS = 4;

/** Glob syntax, and leading characters that would be read as a home folder, a drive letter or an empty glob. */
const SPECIAL = /[\\*?[\]{},!]|^[~\s]|(?<=^[A-Za-z]):/g;
const TOKEN = /\\.|\*+|\?|\[[!^]?(?:\\.|[^\]\\])+\]|./gsu;
const TOKEN_WITHOUT_CLASS = /\\.|\*+|./gsu;
const TO_LAST_CLOSING_BRACKET = /^(?:\\.|[^\\])*\]/su;
const INNERMOST_BRACES = /^((?:\\.|[^\\])*?)\{((?:\\.|[^\\{},])*,(?:\\.|[^\\{}])*)\}(.*)$/s;

/** A glob that matches this text and nothing else. */
export const escapeGlob = (text: string): string => text.replace(SPECIAL, '\\$&');

/** Parses a glob with `*`, `**`, `?`, `[…]`, `{a,b}` and `\` escapes into one pattern for each brace alternative. */
export function parseGlob(glob: string): Pattern[] {
  if (glob.trim() === '') throw new GlobError('The glob is empty. Write "." for the whole repository');
  if (!glob.isWellFormed()) throw new GlobError('The glob contains an incomplete Unicode character. Remove it');
  if (glob.startsWith('!'))
    throw new GlobError(`"${glob}": list what is included, because "!" cannot exclude paths here`);
  if (/^([/~](\/|$)|\/|[A-Za-z]:[\\/])/.test(glob))
    throw new GlobError(`"${glob}": write it relative to the repository's root`);
  if (/\\(?![^\p{L}\p{N}._])/u.test(glob.replace(/\\\\/g, '')))
    throw new GlobError(`"${glob}": separate folders with "/", not "\\"`);

  return expandBraces(glob).map((alternative) => {
    const parts = alternative.split('/').filter((part) => part !== '' && part !== '.');
    if (parts.includes('..')) throw new GlobError(`"${glob}": write it without ".."`);
    if (parts.length > MAX_SEGMENTS) throw new GlobError(`A path can be at most ${MAX_SEGMENTS} folders deep`);
    return parts.map(parseSegment);
  });
}

function expandBraces(glob: string): string[] {
  const [done, pending] = [[] as string[], [glob]];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const [, before, choices, after] = (next.includes('{') && INNERMOST_BRACES.exec(next)) || [];
    if (choices === undefined) done.push(next);
    else
      for (const [, choice] of `${choices},`.matchAll(/((?:\\.|[^\\,])*),/gs))
        pending.push(`${before}${choice}${after}`);
    // Duplicates count too, or a run of `{a,a}` would take exponential time.
    if (done.length + pending.length > MAX_ALTERNATIVES)
      throw new GlobError(`Braces may expand to at most ${MAX_ALTERNATIVES} alternatives`);
  }
  return [...new Set(done)];
}

const isWildcard = (token: string): boolean =>
  token === '?' || token[0] === '*' || (token[0] === '[' && token.length > 1);
const textOf = (tokens: string[]): string => tokens.map((token) => token.replace(/^\\(?=.)/s, '')).join('');

/** No character class can start after the last "]", and searching for its end from every "[" would be slow. */
function tokensOf(part: string): string[] {
  const closed = TO_LAST_CLOSING_BRACKET.exec(part)?.[0] ?? '';
  return [...(closed.match(TOKEN) ?? []), ...(part.slice(closed.length).match(TOKEN_WITHOUT_CLASS) ?? [])];
}

function parseSegment(part: string): Segment {
  if (part === '**') return ANY;
  if (!/[\\*?[]/.test(part)) return { kind: 'name', name: part };
  const tokens = tokensOf(part);
  const [first, last] = [tokens.findIndex(isWildcard), tokens.findLastIndex(isWildcard)];
  if (first < 0) return { kind: 'name', name: textOf(tokens) };
  if (tokens.filter((token) => token[0] === '*').length > MAX_STARS)
    throw new GlobError(`"${part}": use at most ${MAX_STARS} stars in a name`);

  const regex = new RegExp(`^${tokens.map(regexSourceOf).join('')}$`, 'su');
  return {
    kind: 'wild',
    head: textOf(tokens.slice(0, first)),
    tail: textOf(tokens.slice(last + 1)),
    matches: (name) => regex.test(name),
  };
}

const escapeRegex = (text: string): string =>
  text.replace(/\W/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

function regexSourceOf(token: string): string {
  if (!isWildcard(token)) return escapeRegex(textOf([token]));
  if (token[0] !== '[') return token === '?' ? '.' : '.*';
  const [, not, members = ''] = /^\[([!^](?=..))?(.*)\]$/s.exec(token) ?? [];
  const set = members.replace(/(\w)-(\w)|\\?(.)/gsu, (whole, from?: string, to?: string, single?: string) =>
    from && to && from <= to ? whole : escapeRegex(single ?? whole),
  );
  // A class also matches its own text, because web frameworks have files that are literally named `[id].tsx`.
  return `(?:[${not ? '^' : ''}${set}]|${escapeRegex(token)})`;
}

/** Returns whether some path could match both patterns. `compatible` says whether two segments can match one name. */
function canIntersect(a: Pattern, b: Pattern, compatible: (x: Segment, y: Segment) => boolean): boolean {
  const visited = new Set<number>();
  const from = (i: number, j: number): boolean => {
    if (visited.size === visited.add(i * (b.length + 1) + j).size) return false;
    const [x, y] = [a[i], b[j]];
    if (x?.kind === 'any' || y?.kind === 'any')
      return (x !== undefined && from(i + 1, j)) || (y !== undefined && from(i, j + 1));
    return x && y ? compatible(x, y) && from(i + 1, j + 1) : x === y;
  };
  return from(0, 0);
}

export function matches(pattern: Pattern, path: string): boolean {
  const names = path.split('/').map((name): Segment => ({ kind: 'name', name }));
  return canIntersect(
    pattern,
    names,
    (x, y) => y.kind === 'name' && (x.kind === 'wild' ? x.matches(y.name) : x.kind === 'name' && x.name === y.name),
  );
}

/** Returns false only if no path can match both patterns. globs.lua in the store implements the same rule. */
export function mayOverlap(a: Pattern, b: Pattern): boolean {
  return canIntersect(a, b, (x, y) => {
    if (x.kind === 'name' && y.kind === 'name') return x.name === y.name;
    if (x.kind === 'wild' && y.kind === 'wild') {
      return (
        (x.head.startsWith(y.head) || y.head.startsWith(x.head)) && (x.tail.endsWith(y.tail) || y.tail.endsWith(x.tail))
      );
    }
    const [wild, plain] = x.kind === 'wild' ? [x, y] : [y, x];
    return (
      wild.kind === 'wild' &&
      plain.kind === 'name' &&
      plain.name.startsWith(wild.head) &&
      plain.name.endsWith(wild.tail)
    );
  });
}

/** Returns the pattern's leading literal segments. Every path that it matches is at or below that prefix. */
export function prefixOf(pattern: Pattern): string[] {
  const names: string[] = [];
  for (const segment of pattern) {
    if (segment.kind !== 'name') break;
    names.push(segment.name);
  }
  return names;
}
