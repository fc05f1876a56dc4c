import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

/** The directory walk blocks the event loop, and beyond this many entries it is little faster than git. */
const MAX_ENTRIES = 1000;

/** Detects file changes from their metadata, so that a model call need not wait for git when nothing has changed. */
export class ChangeDetector {
  #last: string | undefined;
  #isTooLarge = false;

  /** Whether a file may have changed since the previous call. Returns true when unsure. */
  mayHaveChanged(root: string): boolean {
    const before = this.#last;
    this.#last = this.#isTooLarge ? undefined : this.#fingerprint(root);
    return before === undefined || before !== this.#last;
  }

  /** Makes the next check return true. Call it when the reported changes could not be saved. */
  reset(): void {
    this.#last = undefined;
  }

  #fingerprint(root: string): string | undefined {
    const paths = [root];
    const entries: string[] = [];
    try {
      for (const path of paths) {
        const stats = lstatSync(path);
        entries.push(`${path} ${stats.ino} ${stats.size} ${stats.ctimeMs}`);
        if (stats.isDirectory() && !path.endsWith('/.git/objects'))
          for (const name of readdirSync(path)) paths.push(join(path, name));
        this.#isTooLarge = paths.length > MAX_ENTRIES;
        if (this.#isTooLarge) return undefined;
      }
    } catch {
      // A file was deleted during the walk, or is unreadable.
      return undefined;
    }
    return entries.join('\0');
  }
}
