import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type ChildProcess, killGroup, setKeepsAlive } from '../../process/start.ts';
import { GitError } from '../errors.ts';
import { DEFAULT_TIMEOUT_MS, type Git } from './git.ts';

/** A longer time saves more starts, but keeps processes for jobs that are only waiting for their models. */
const IDLE_MS = 2000;

export interface GitObject {
  id: string;
  type: string;
  size: number;
  /** Empty in the reply to `info`. */
  content: Buffer;
}

export type Command = 'contents' | 'info';

interface Request {
  command: Command;
  name: string;
  resolve: (object: GitObject) => void;
  reject: (error: Error) => void;
}

/** One `git cat-file` process. It answers requests in the order that they were sent, and exits when it is idle. */
export class CatFile {
  isOpen = true;
  readonly #pending: Request[] = [];
  readonly #started: Promise<ChildProcess>;
  readonly #exited: Promise<void>;
  #timer: NodeJS.Timeout | undefined;

  constructor(git: Git) {
    this.#started = git.start(['cat-file', '--batch-command']);
    this.#exited = this.#run().catch((error: Error) => {
      this.isOpen = false;
      for (const { reject } of this.#pending.splice(0)) reject(new GitError(`git cat-file failed: ${error.message}`));
    });
  }

  ask(command: Command, name: string): Promise<GitObject> {
    return new Promise((resolve, reject) => {
      if (this.#pending.push({ command, name, resolve, reject }) === 1) this.#restartTimer();
      this.#withChild(({ stdin }) => {
        // The requests of one tick are sent in one write.
        stdin?.cork();
        stdin?.write(`${command} ${name}\n`);
        process.nextTick(() => stdin?.uncork());
      });
    });
  }

  close(): Promise<void> {
    this.isOpen = false;
    this.#withChild((child) => {
      setKeepsAlive(child, true);
      child.stdin?.end();
    });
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

  /** A reply is the line `ID TYPE SIZE`, and any content with a newline. For an unknown name it is `NAME missing`. */
  async #receive(output: AsyncIterable<Buffer>): Promise<void> {
    let chunks: Buffer[] = [];
    let bytesAwaited = 0;
    for await (const chunk of output) {
      chunks.push(chunk);
      bytesAwaited -= chunk.length;
      if (bytesAwaited > 0) continue;

      let rest = Buffer.concat(chunks);
      for (let start; (start = rest.indexOf('\n') + 1) > 0; ) {
        const [, id, type = '', size] = /^(\w+) (\w+) (\d+)\n/.exec(rest.toString('latin1', 0, start)) ?? [];
        const end = id && this.#pending[0]?.command === 'contents' ? start + Number(size) + 1 : start;
        bytesAwaited = end - rest.length;
        if (bytesAwaited > 0) break;
        const request = this.#pending.shift();
        if (id) request?.resolve({ id, type, size: Number(size), content: rest.subarray(start, end - 1) });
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
        : setTimeout(() => void this.close(), IDLE_MS).unref();
    this.#withChild((child) => setKeepsAlive(child, this.#pending.length > 0 || !this.isOpen));
  }

  /** `#run` reports a failure to start. */
  #withChild(use: (child: ChildProcess) => void): void {
    this.#started.then(use, () => {});
  }
}
