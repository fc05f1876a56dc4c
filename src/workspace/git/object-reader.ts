import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type ChildProcess, killGroup } from '../../process/start.ts';
import { GitError } from '../errors.ts';
import { DEFAULT_TIMEOUT_MS, type Git } from './git.ts';

/** A longer time saves more starts, but keeps a process for each job that is only waiting for its model. */
const IDLE_MS = 2000;

export interface GitObject {
  id: string;
  content: Buffer;
}

interface Request {
  name: string;
  resolve: (object: GitObject) => void;
  reject: (error: Error) => void;
}

/** Reads objects through one `git cat-file --batch`, which starts on demand and exits when it is idle. */
export class ObjectReader {
  readonly #git: Git;
  #process: CatFile | undefined;

  constructor(git: Git) {
    this.#git = git;
  }

  /** `name` is an object id, with or without a suffix such as `^{tree}`. Throws if there is no such object. */
  read(name: string): Promise<GitObject> {
    if (!this.#process?.isOpen) this.#process = new CatFile(this.#git);
    return this.#process.read(name);
  }

  /** Waits for the pending reads, and for the process to exit. */
  async close(): Promise<void> {
    await this.#process?.close();
  }
}

/** One `git cat-file --batch` process. It answers requests in the order that they were sent. */
class CatFile {
  isOpen = true;
  readonly #pending: Request[] = [];
  readonly #started: Promise<ChildProcess>;
  readonly #exited: Promise<void>;
  #timer: NodeJS.Timeout | undefined;

  constructor(git: Git) {
    this.#started = git.start(['cat-file', '--batch']);
    this.#exited = this.#run().catch((error: Error) => {
      this.isOpen = false;
      for (const { reject } of this.#pending.splice(0)) reject(new GitError(`git cat-file failed: ${error.message}`));
    });
  }

  read(name: string): Promise<GitObject> {
    return new Promise((resolve, reject) => {
      if (this.#pending.push({ name, resolve, reject }) === 1) this.#restartTimer();
      this.#withChild(({ stdin }) => {
        // The requests of one tick are sent in one write.
        stdin?.cork();
        stdin?.write(`${name}\n`);
        process.nextTick(() => stdin?.uncork());
      });
    });
  }

  close(): Promise<void> {
    this.isOpen = false;
    this.#withChild(({ stdin }) => stdin?.end());
    return this.#exited;
  }

  async #run(): Promise<void> {
    try {
      const child = await this.#started;
      const exited = new Promise((resolve) => child.once('close', resolve));
      const [errorText] = await Promise.all([text(child.stderr as Readable), this.#receive(child.stdout as Readable)]);
      await exited;
      if (this.#pending.length > 0) throw new Error(errorText.trim() || 'it was stopped');
    } finally {
      this.isOpen = false;
      clearTimeout(this.#timer);
      this.#withChild(({ stdin }) => stdin?.destroy());
    }
  }

  /** A reply is the line `ID TYPE SIZE`, the content and a newline. For an unknown name it is only `NAME missing`. */
  async #receive(output: AsyncIterable<Buffer>): Promise<void> {
    let chunks: Buffer[] = [];
    let bytesAwaited = 0;
    for await (const chunk of output) {
      chunks.push(chunk);
      bytesAwaited -= chunk.length;
      if (bytesAwaited > 0) continue;

      let rest = Buffer.concat(chunks);
      for (let start; (start = rest.indexOf('\n') + 1) > 0; ) {
        const [, id, size] = /^(\w+) \w+ (\d+)\n/.exec(rest.toString('latin1', 0, start)) ?? [];
        const end = id ? start + Number(size) + 1 : start;
        bytesAwaited = end - rest.length;
        if (bytesAwaited > 0) break;
        const request = this.#pending.shift();
        if (id) request?.resolve({ id, content: rest.subarray(start, end - 1) });
        else request?.reject(new GitError(`The repository lacks the object ${request.name}.`));
        rest = rest.subarray(end);
      }
      chunks = [rest];
      this.#restartTimer();
    }
  }

  #restartTimer(): void {
    clearTimeout(this.#timer);
    this.#timer =
      this.#pending.length > 0
        ? setTimeout(() => this.#withChild((child) => killGroup(child, 'SIGKILL')), DEFAULT_TIMEOUT_MS)
        : setTimeout(() => void this.close(), IDLE_MS);
  }

  /** `#run` reports a failure to start. */
  #withChild(use: (child: ChildProcess) => void): void {
    this.#started.then(use, () => {});
  }
}
