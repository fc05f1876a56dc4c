import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

/** The walk blocks the worker, and past this many entries it saves little over asking git. */
const MAX_ENTRIES = 1000;

/** Spares a model call the git processes of a snapshot when no file has been touched since the last. */
export class ChangeDetector {
  #last: string | undefined;
  #isTooLarge = false;

  /** Since the last time that it was asked. In doubt it says yes. */
  mayHaveChanged(root: string): boolean {
    const before = this.#last;
    this.#last = this.#isTooLarge ? undefined : this.#fingerprint(root);
    return before === undefined || before !== this.#last;
  }

  /** For when the changes that it reported were not saved after all. */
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
      // Something vanished under the walk, or is unreadable.
      return undefined;
    }
    return entries.join('\0');
  }
}
