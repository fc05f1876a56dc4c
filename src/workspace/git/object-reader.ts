import { inTimeSlice } from '../files/time-slice.ts';
import { CatFile, type Command, type GitObject } from './cat-file.ts';
import type { Git } from './git.ts';
import { readLooseObject } from './loose-objects.ts';

const OBJECT_ID = /^[0-9a-f]{40,64}$/;

export interface ObjectSources {
  /** A git dir whose small loose objects are read without starting git. */
  gitDir?: string;
  /** The reader of the git dir's alternate. Many git dirs share it, and so share one process. */
  alternate?: ObjectReader;
}

/** Reads a git dir's objects. It starts `git cat-file` only for those that it cannot get from its `sources`. */
export class ObjectReader {
  readonly #git: Git;
  readonly #sources: ObjectSources;
  #process: CatFile | undefined;

  constructor(git: Git, sources: ObjectSources = {}) {
    this.#git = git;
    this.#sources = sources;
  }

  /** `name` is an object id, with or without a suffix such as `^{tree}`. Throws if there is no such object. */
  read(name: string): Promise<GitObject> {
    return this.#find('contents', name);
  }

  async sizeOf(id: string): Promise<number> {
    return (await this.#find('info', id)).size;
  }

  /** The id of a tree, or of a commit's tree. */
  async treeIdOf(name: string): Promise<string> {
    const { id, type, content } = await this.read(name.replace(/\^\{tree\}$/, ''));
    if (type === 'commit') return content.toString('latin1', 'tree '.length, 'tree '.length + id.length);
    return type === 'tree' ? id : (await this.#find('info', `${id}^{tree}`)).id;
  }

  /** Waits for the process to answer its pending requests and exit. */
  async close(): Promise<void> {
    await this.#process?.close();
  }

  async #find(command: Command, name: string): Promise<GitObject> {
    const { gitDir, alternate } = this.#sources;
    if (OBJECT_ID.test(name)) {
      const loose = gitDir && (await inTimeSlice(() => readLooseObject(gitDir, name)));
      const found = loose || (alternate && (await alternate.#find(command, name).catch(() => undefined)));
      if (found) return found;
    }
    if (!this.#process?.isOpen) this.#process = new CatFile(this.#git);
    return this.#process.ask(command, name);
  }
}
