import { z } from 'zod';
import { LIMITS } from '../limits.ts';
import { ANY, BadPattern, matches, mayOverlap, type Pattern, parseGlob, prefixOf } from './pattern.ts';

const entries = z.array(z.string().max(LIMITS.pathLength)).max(LIMITS.scopeEntries);

export const scopeSchema = z
  .union([entries, z.strictObject({ write: entries, read: entries }).partial()], {
    error: `Give a list of up to ${LIMITS.scopeEntries} files, folders or globs, or {"write": [...], "read": [...]}`,
  })
  .describe('What the job may change, and what must hold still while it runs. A bare list means `write`');
export type Scope = z.infer<typeof scopeSchema>;

/** One part of a scope, as a lock. */
export interface ScopeLock {
  mode: 'write' | 'read';
  /** As it was written. */
  entry: string;
  pattern: Pattern;
}

export const normalizeScope = (scope: Scope): { write: string[]; read: string[] } =>
  Array.isArray(scope) ? { write: scope, read: [] } : { write: scope.write ?? [], read: scope.read ?? [] };

/** An entry takes in all that is below what it names, unless it is a glob for a kind of file, such as `*.ts`. */
function patternsOf(entry: string): Pattern[] {
  return parseGlob(entry).map((pattern) => {
    const last = pattern.at(-1);
    const isForFiles = last?.kind === 'wild' && last.tail.includes('.') && !entry.endsWith('/');
    return isForFiles || last?.kind === 'any' ? pattern : [...pattern, ANY];
  });
}

/** Throws `BadPattern`. */
export function scopeLocksOf(scope: Scope): ScopeLock[] {
  const lists = normalizeScope(scope);
  const reach = (['write', 'read'] as const).flatMap((mode) =>
    lists[mode].flatMap((entry) => patternsOf(entry).map((pattern) => ({ mode, entry, pattern }))),
  );
  if (reach.length > LIMITS.scopeEntries)
    throw new BadPattern(`It has over ${LIMITS.scopeEntries} entries. Name their folders instead`);
  return reach;
}

export function scopeIssue(scope: Scope): string | undefined {
  try {
    scopeLocksOf(scope);
    return undefined;
  } catch (error) {
    if (error instanceof BadPattern) return error.message;
    throw error;
  }
}

export const collide = (a: ScopeLock, b: ScopeLock): boolean =>
  (a.mode === 'write' || b.mode === 'write') && mayOverlap(a.pattern, b.pattern);

export function scopesCollide(a: Scope, b: Scope): boolean {
  const others = scopeLocksOf(b);
  return scopeLocksOf(a).some((one) => others.some((other) => collide(one, other)));
}

/** Whether a job with this scope may change a path. */
export function writableIn(scope: Scope): (path: string) => boolean {
  const patterns = normalizeScope(scope).write.flatMap(patternsOf);
  return (path) => patterns.some((pattern) => matches(pattern, path));
}

/** The entries that `inner` could write to and that are not plainly within what `outer` can. */
export function entriesOutside(inner: Scope, outer: Scope): string[] {
  const { write } = normalizeScope(outer);
  const patterns = write.flatMap(patternsOf);
  const isWithin = (pattern: Pattern): boolean => {
    const prefix = prefixOf(pattern);
    // A plain path is taken for a file here. A glob is safe only below a folder that is writable as a whole.
    const isPlain = prefix.length === pattern.length - 1 && pattern.at(-1) === ANY;
    return patterns.some((own) => (isPlain || own.at(-1) === ANY) && matches(own, prefix.join('/')));
  };
  return normalizeScope(inner).write.filter((entry) => !write.includes(entry) && !patternsOf(entry).every(isWithin));
}
