import { prefixOf } from './pattern.ts';
import { collide, type ScopeLock } from './scope.ts';

/** Past this many globs that look alike, the next is taken to overlap. store/lua/lib/scheduling/scope-locks.lua does the same. */
const MAX_LOOKS = 200;

interface Held<Holder> {
  reach: ScopeLock;
  holder: Holder;
}

/** Scopes filed by the folders that they lie in, so that finding what one collides with does not mean trying them all. */
export class ScopeLockIndex<Holder extends { round: number }> {
  /** By mode, by `at` or `below`, and by folder. Each keeps only those of the latest rounds, the latest last. */
  readonly #shelves = new Map<string, Held<Holder>[]>();

  add(reach: ScopeLock, holder: Holder): void {
    const folders = foldersOf(reach);
    for (const [i, folder] of folders.entries()) {
      const name = `${reach.mode} ${i === folders.length - 1 ? 'at' : 'below'} ${folder}`;
      const shelf = this.#shelves.get(name) ?? [];
      shelf.splice(shelf.findLastIndex((held) => held.holder.round <= holder.round) + 1, 0, { reach, holder });
      if (shelf.length > MAX_LOOKS + 1) shelf.shift();
      this.#shelves.set(name, shelf);
    }
  }

  /** Of each shelf that could hold any, the latest that collides with `reach`. */
  *collisions(reach: ScopeLock): Generator<Held<Holder>> {
    const folders = foldersOf(reach);
    const places = [...folders.map((folder) => `at ${folder}`), `below ${folders.at(-1)}`];
    for (const mode of reach.mode === 'write' ? ['write', 'read'] : ['write']) {
      for (const place of places) {
        const shelf = this.#shelves.get(`${mode} ${place}`) ?? [];
        const latest = shelf.findLast((held, i) => shelf.length - i > MAX_LOOKS || collide(reach, held.reach));
        if (latest) yield latest;
      }
    }
  }
}

/** From the repository's top down to the deepest plain name. */
function foldersOf({ pattern }: ScopeLock): string[] {
  const names = prefixOf(pattern);
  return Array.from({ length: names.length + 1 }, (_, depth) => names.slice(0, depth).join('/'));
}
