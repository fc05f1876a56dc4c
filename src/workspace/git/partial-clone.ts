import { randomUUID } from 'node:crypto';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { GitError } from '../errors.ts';
import { ignoring } from '../files/disk.ts';
import { type Git, joinRecords } from './git.ts';

/** A git that runs in a repository, and that repository's git dir. */
interface Repository {
  git: Git;
  dir: string;
}

/**
 * Copies objects from a local partial clone into a mirror. `git fetch` cannot, because it demands every object of the
 * history, and a partial clone lacks most of the old ones.
 */
export class PartialCloneCopier {
  readonly #clone: Repository;
  readonly #mirror: Repository;
  readonly #signal: AbortSignal;

  constructor(clone: Repository, mirror: Repository, signal: AbortSignal) {
    this.#clone = clone;
    this.#mirror = mirror;
    this.#signal = signal;
  }

  /** Copies the objects that the clone has in the history of `ids`, excluding that of `known`. Downloads nothing. */
  async copyHistory(ids: string[], known: string[]): Promise<void> {
    const args = ['rev-list', '--objects', '--missing=allow-any', '--ignore-missing', '--stdin'];
    const input = joinRecords([...ids, ...known.map((id) => `^${id}`)], '\n');
    const objects = await this.#clone.git.bytes(args, { input, signal: this.#signal });
    await this.#copyShallowBoundary();
    if (objects.length > 0) await this.#copy(objects);
  }

  /** Copies every file of `commit`. The clone downloads those that it lacks, as it would for a checkout. */
  async copyFiles(commit: string): Promise<void> {
    const args = ['rev-list', '--objects', '--quiet', '--no-walk', '--missing=print', commit];
    // A missing tree hides what is in it, so each round reaches one folder deeper.
    for (;;) {
      const missing = await this.#mirror.git.text(args, { signal: this.#signal });
      if (!missing) return;
      await this.#copy(`${missing.replaceAll('?', '')}\n`).catch((error: unknown) => {
        if (!(error instanceof GitError)) throw error;
        throw new GitError(
          `The repository is a partial clone, and could not download the files of ${commit} from its remote. ` +
            `Check that \`git fetch\` works in it. ${error.message}`,
        );
      });
    }
  }

  /** The pack goes through a file, because it can be larger than memory. */
  async #copy(objects: string | Buffer): Promise<void> {
    const pack = this.#tempPath();
    const signal = this.#signal;
    try {
      await this.#clone.git.bytes(['pack-objects', '--stdout', '--quiet'], {
        input: objects,
        outputFile: pack,
        signal,
      });
      await this.#mirror.git.bytes(['index-pack', '--stdin'], { inputFile: pack, signal });
    } finally {
      await rm(pack, { force: true });
    }
  }

  async #copyShallowBoundary(): Promise<void> {
    const read = (dir: string) => readFile(join(dir, 'shallow'), 'utf8').catch(ignoring('ENOENT'));
    const boundary = await read(this.#clone.dir);
    if (!boundary) return;
    const commits = new Set(`${boundary}${(await read(this.#mirror.dir)) ?? ''}`.match(/\w+/g));
    const temp = this.#tempPath();
    await writeFile(temp, joinRecords(commits, '\n'));
    await rename(temp, join(this.#mirror.dir, 'shallow'));
  }

  /** `maintainMirror` removes the file if this process is killed. */
  #tempPath(): string {
    return join(this.#mirror.dir, 'objects', `tmp_copy_${randomUUID()}`);
  }
}
