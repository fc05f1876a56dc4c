import { mkdir } from 'node:fs/promises';
import { diskPath, type Path, parentFolders, remove, statOf } from './disk.ts';

/** Creates a file at a path that does not exist yet. */
export type FileWriter = (destination: Path) => Promise<void>;

/** The files that are in a workspace for the agent to use, and are never saved. */
export class PrivateFiles {
  readonly #root: string;
  readonly #writers = new Map<string, FileWriter>();

  constructor(root: string) {
    this.#root = root;
  }

  get paths(): string[] {
    return [...this.#writers.keys()];
  }

  has(path: string): boolean {
    return this.#writers.has(path);
  }

  /** Writes a private file, replacing whatever is at `path`. Returns false if a parent path is a file or a symlink. */
  async put(path: string, write: FileWriter): Promise<boolean> {
    if (!(await this.#makeFoldersFor(path))) return false;
    await remove(diskPath(this.#root, path));
    await write(diskPath(this.#root, path));
    this.#writers.set(path, write);
    return true;
  }

  /** Stops treating paths as private once saved files use them, so that changes to those files are detected. */
  releasePaths(isSaved: (path: string) => boolean): void {
    for (const path of this.#writers.keys()) if (isSaved(path)) this.#writers.delete(path);
  }

  async replaceMissing(): Promise<void> {
    for (const [path, write] of this.#writers)
      if (!(await statOf(diskPath(this.#root, path)))) await this.put(path, write);
  }

  async #makeFoldersFor(path: string): Promise<boolean> {
    for (const folder of [...parentFolders([path])].reverse()) {
      const stats = await statOf(diskPath(this.#root, folder));
      if (!stats) await mkdir(diskPath(this.#root, folder));
      else if (!stats.isDirectory()) return false;
    }
    return true;
  }
}
