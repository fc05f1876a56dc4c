/** One part of a path, between slashes. */
export type Segment =
  | { kind: 'name'; name: string }
  /** Every name that it matches starts with `head` and ends with `tail`. */
  | { kind: 'wild'; head: string; tail: string; matches: (name: string) => boolean }
  /** `**`: any number of parts. */
  | { kind: 'any' };

export type Pattern = Segment[];

export class BadPattern extends Error {}

export const ANY: Segment = { kind: 'any' };

const MAX_ALTERNATIVES = 256;
const MAX_SEGMENTS = 128;
/** Each further star multiplies the worst time that a match can take. */
const MAX_STARS = 4;

/** With what would make the start of a name read as a home folder, a drive or nothing. */
const SPECIAL = /[\\*?[\]{},!]|^[~\s]|(?<=^[A-Za-z]):/g;
const TOKEN = /\\.|\*+|\?|\[[!^]?(?:\\.|[^\]\\])+\]|./gsu;
const TOKEN_BUT_A_SET = /\\.|\*+|./gsu;
const TO_LAST_CLOSING_BRACKET = /^(?:\\.|[^\\])*\]/su;
const INNERMOST_BRACES = /^((?:\\.|[^\\])*?)\{((?:\\.|[^\\{},])*,(?:\\.|[^\\{}])*)\}(.*)$/s;

/** A glob that matches this text and nothing else. */
export const escapeGlob = (text: string): string => text.replace(SPECIAL, '\\$&');

/** Reads a glob with `*`, `**`, `?`, `[…]`, `{a,b}` and `\` for escaping, as one pattern for each alternative. */
export function parseGlob(glob: string): Pattern[] {
  if (glob.trim() === '') throw new BadPattern('It is empty. Write "." for the whole repository');
  if (!glob.isWellFormed()) throw new BadPattern('It holds half a character. Write it again');
  if (glob.startsWith('!'))
    throw new BadPattern(`"${glob}": list what is included, as "!" cannot leave anything out here`);
  if (/^([/~](\/|$)|\/|[A-Za-z]:[\\/])/.test(glob))
    throw new BadPattern(`"${glob}": write it relative to the repository's top folder`);
  if (/\\(?![^\p{L}\p{N}._])/u.test(glob.replace(/\\\\/g, '')))
    throw new BadPattern(`"${glob}": separate folders with "/", not "\\"`);

  return expandBraces(glob).map((alternative) => {
    const parts = alternative.split('/').filter((part) => part !== '' && part !== '.');
    if (parts.includes('..')) throw new BadPattern(`"${glob}": write it without ".."`);
    if (parts.length > MAX_SEGMENTS) throw new BadPattern(`A path can be at most ${MAX_SEGMENTS} folders deep`);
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
    // Repeats count too, or a row of `{a,a}` would take for ever.
    if (done.length + pending.length > MAX_ALTERNATIVES)
      throw new BadPattern(`Braces may give at most ${MAX_ALTERNATIVES} alternatives`);
  }
  return [...new Set(done)];
}

const isWild = (token: string): boolean => token === '?' || token[0] === '*' || (token[0] === '[' && token.length > 1);
const textOf = (tokens: string[]): string => tokens.map((token) => token.replace(/^\\(?=.)/s, '')).join('');

/** Past the last "]" no set can start, and looking for the end of one from every "[" would be slow. */
function tokensOf(part: string): string[] {
  const closed = TO_LAST_CLOSING_BRACKET.exec(part)?.[0] ?? '';
  return [...(closed.match(TOKEN) ?? []), ...(part.slice(closed.length).match(TOKEN_BUT_A_SET) ?? [])];
}

function parseSegment(part: string): Segment {
  if (part === '**') return ANY;
  if (!/[\\*?[]/.test(part)) return { kind: 'name', name: part };
  const tokens = tokensOf(part);
  const [first, last] = [tokens.findIndex(isWild), tokens.findLastIndex(isWild)];
  if (first < 0) return { kind: 'name', name: textOf(tokens) };
  if (tokens.filter((token) => token[0] === '*').length > MAX_STARS)
    throw new BadPattern(`"${part}": use at most ${MAX_STARS} stars in a name`);

  const regex = new RegExp(`^${tokens.map(sourceOf).join('')}$`, 'su');
  return {
    kind: 'wild',
    head: textOf(tokens.slice(0, first)),
    tail: textOf(tokens.slice(last + 1)),
    matches: (name) => regex.test(name),
  };
}

const literally = (text: string): string =>
  text.replace(/\W/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

function sourceOf(token: string): string {
  if (!isWild(token)) return literally(textOf([token]));
  if (token[0] !== '[') return token === '?' ? '.' : '.*';
  const [, not, members = ''] = /^\[([!^](?=..))?(.*)\]$/s.exec(token) ?? [];
  const set = members.replace(/(\w)-(\w)|\\?(.)/gsu, (whole, from?: string, to?: string, single?: string) =>
    from && to && from <= to ? whole : literally(single ?? whole),
  );
  // Web frameworks have files that are really called `[id].tsx`, and whoever writes that means the file.
  return `(?:[${not ? '^' : ''}${set}]|${literally(token)})`;
}

/** Whether two patterns can be walked to their ends together, where `agree` says if two parts can be the same name. */
function canMeet(a: Pattern, b: Pattern, agree: (x: Segment, y: Segment) => boolean): boolean {
  const tried = new Set<number>();
  const from = (i: number, j: number): boolean => {
    if (tried.size === tried.add(i * (b.length + 1) + j).size) return false;
    const [x, y] = [a[i], b[j]];
    if (x?.kind === 'any' || y?.kind === 'any')
      return (x !== undefined && from(i + 1, j)) || (y !== undefined && from(i, j + 1));
    return x && y ? agree(x, y) && from(i + 1, j + 1) : x === y;
  };
  return from(0, 0);
}

export function matches(pattern: Pattern, path: string): boolean {
  const names = path.split('/').map((name): Segment => ({ kind: 'name', name }));
  return canMeet(
    pattern,
    names,
    (x, y) => y.kind === 'name' && (x.kind === 'wild' ? x.matches(y.name) : x.kind === 'name' && x.name === y.name),
  );
}

/** False only if no path can match both. store/lua/lib/scheduling/globs.lua decides the same way. */
export function mayOverlap(a: Pattern, b: Pattern): boolean {
  return canMeet(a, b, (x, y) => {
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

/** The plain names that a pattern starts with. All that it matches is at or below them. */
export function prefixOf(pattern: Pattern): string[] {
  const names: string[] = [];
  for (const segment of pattern) {
    if (segment.kind !== 'name') break;
    names.push(segment.name);
  }
  return names;
}
