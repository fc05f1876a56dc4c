import { mkdir } from 'node:fs/promises';
import { foldersOf, locate, type Path, remove, statOf } from './disk.ts';

/** Creates a file where nothing is. */
export type Maker = (destination: Path) => Promise<void>;

/** The files that are in a workspace for the agent to use, and are never saved. */
export class PrivateFiles {
  readonly #root: string;
  readonly #makers = new Map<string, Maker>();

  constructor(root: string) {
    this.#root = root;
  }

  get paths(): string[] {
    return [...this.#makers.keys()];
  }

  has(path: string): boolean {
    return this.#makers.has(path);
  }

  /** Replaces what is at `path`. False if a file or a link stands where it needs a folder. */
  async put(path: string, make: Maker): Promise<boolean> {
    if (!(await this.#makeFoldersFor(path))) return false;
    await remove(locate(this.#root, path));
    await make(locate(this.#root, path));
    this.#makers.set(path, make);
    return true;
  }

  /** Gives up the paths that now belong to saved files, whose changes must not go unseen. */
  yieldTo(isSaved: (path: string) => boolean): void {
    for (const path of this.#makers.keys()) if (isSaved(path)) this.#makers.delete(path);
  }

  async replaceMissing(): Promise<void> {
    for (const [path, make] of this.#makers) if (!(await statOf(locate(this.#root, path)))) await this.put(path, make);
  }

  async #makeFoldersFor(path: string): Promise<boolean> {
    for (const folder of [...foldersOf([path])].reverse()) {
      const stats = await statOf(locate(this.#root, folder));
      if (!stats) await mkdir(locate(this.#root, folder));
      else if (!stats.isDirectory()) return false;
    }
    return true;
  }
}
