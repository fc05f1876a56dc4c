import { z } from 'zod';
import { LIMITS } from '../limits.ts';
import { ANY, GlobError, matches, mayOverlap, type Pattern, parseGlob, prefixOf } from './pattern.ts';

const entries = z.array(z.string().max(LIMITS.pathLength)).max(LIMITS.scopeEntries);

export const scopeSchema = z
  .union([entries, z.strictObject({ write: entries, read: entries }).partial()], {
    error: `Give a list of up to ${LIMITS.scopeEntries} files, folders or globs, or {"write": [...], "read": [...]}`,
  })
  .describe(
    'The paths that the job may change, and the paths that must not change while it runs. A bare list means `write`',
  );
export type Scope = z.infer<typeof scopeSchema>;

/** A read or write lock on one pattern of a scope. */
export interface ScopeLock {
  mode: 'write' | 'read';
  /** The scope entry as the user wrote it. */
  entry: string;
  pattern: Pattern;
}

export const normalizeScope = (scope: Scope): { write: string[]; read: string[] } =>
  Array.isArray(scope) ? { write: scope, read: [] } : { write: scope.write ?? [], read: scope.read ?? [] };

/** An entry includes everything below the path that it names, unless it is a glob for a file type, such as `*.ts`. */
function patternsOf(entry: string): Pattern[] {
  return parseGlob(entry).map((pattern) => {
    const last = pattern.at(-1);
    const isForFiles = last?.kind === 'wild' && last.tail.includes('.') && !entry.endsWith('/');
    return isForFiles || last?.kind === 'any' ? pattern : [...pattern, ANY];
  });
}

/** Throws `GlobError`. */
export function scopeLocksOf(scope: Scope): ScopeLock[] {
  const lists = normalizeScope(scope);
  const locks = (['write', 'read'] as const).flatMap((mode) =>
    lists[mode].flatMap((entry) => patternsOf(entry).map((pattern) => ({ mode, entry, pattern }))),
  );
  if (locks.length > LIMITS.scopeEntries)
    throw new GlobError(`The scope has over ${LIMITS.scopeEntries} entries. Name their folders instead`);
  return locks;
}

export function scopeIssue(scope: Scope): string | undefined {
  try {
    scopeLocksOf(scope);
    return undefined;
  } catch (error) {
    if (error instanceof GlobError) return error.message;
    throw error;
  }
}

export const collide = (a: ScopeLock, b: ScopeLock): boolean =>
  (a.mode === 'write' || b.mode === 'write') && mayOverlap(a.pattern, b.pattern);

export function scopesCollide(a: Scope, b: Scope): boolean {
  const others = scopeLocksOf(b);
  return scopeLocksOf(a).some((one) => others.some((other) => collide(one, other)));
}

/** Returns a predicate that says whether a job with this scope may change a path. */
export function writableIn(scope: Scope): (path: string) => boolean {
  const patterns = normalizeScope(scope).write.flatMap(patternsOf);
  return (path) => patterns.some((pattern) => matches(pattern, path));
}

/** Returns the write entries of `inner` that are not certain to lie within the write entries of `outer`. */
export function entriesOutside(inner: Scope, outer: Scope): string[] {
  const { write } = normalizeScope(outer);
  const patterns = write.flatMap(patternsOf);
  const isWithin = (pattern: Pattern): boolean => {
    const prefix = prefixOf(pattern);
    // A literal path is treated as a file here. A glob is safe only below a folder that is entirely writable.
    const isPlain = prefix.length === pattern.length - 1 && pattern.at(-1) === ANY;
    return patterns.some((own) => (isPlain || own.at(-1) === ANY) && matches(own, prefix.join('/')));
  };
  return normalizeScope(inner).write.filter((entry) => !write.includes(entry) && !patternsOf(entry).every(isWithin));
}
