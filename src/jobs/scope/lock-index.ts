import { prefixOf } from './pattern.ts';
import { collide, type ScopeLock } from './scope.ts';

/** After this many comparisons in one list, the next lock is assumed to overlap. scope-locks.lua does the same. */
const MAX_COMPARISONS = 200;

interface HeldLock<Holder> {
  lock: ScopeLock;
  holder: Holder;
}

/** Indexes scope locks by folder, so that finding a lock's collisions does not compare it with every other lock. */
export class ScopeLockIndex<Holder extends { round: number }> {
  /** Keyed by mode, `at` or `below`, and folder. Each list is sorted by round, and keeps only the latest locks. */
  readonly #lists = new Map<string, HeldLock<Holder>[]>();

  add(lock: ScopeLock, holder: Holder): void {
    const folders = foldersOf(lock);
    for (const [i, folder] of folders.entries()) {
      const name = `${lock.mode} ${i === folders.length - 1 ? 'at' : 'below'} ${folder}`;
      const list = this.#lists.get(name) ?? [];
      list.splice(list.findLastIndex((held) => held.holder.round <= holder.round) + 1, 0, { lock, holder });
      if (list.length > MAX_COMPARISONS + 1) list.shift();
      this.#lists.set(name, list);
    }
  }

  /** Yields the latest colliding lock from each list that could contain one. */
  *collisions(lock: ScopeLock): Generator<HeldLock<Holder>> {
    const folders = foldersOf(lock);
    const places = [...folders.map((folder) => `at ${folder}`), `below ${folders.at(-1)}`];
    for (const mode of lock.mode === 'write' ? ['write', 'read'] : ['write']) {
      for (const place of places) {
        const list = this.#lists.get(`${mode} ${place}`) ?? [];
        const latest = list.findLast((held, i) => list.length - i > MAX_COMPARISONS || collide(lock, held.lock));
        if (latest) yield latest;
      }
    }
  }
}

/** Returns the folders from the repository's root down to the pattern's literal prefix. */
function foldersOf({ pattern }: ScopeLock): string[] {
  const names = prefixOf(pattern);
  return Array.from({ length: names.length + 1 }, (_, depth) => names.slice(0, depth).join('/'));
}
