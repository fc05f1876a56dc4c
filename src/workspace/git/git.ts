import { runPooled } from '../../process/shell-pool.ts';
import { type ChildProcess, startProcess } from '../../process/start.ts';
import { GitError } from '../errors.ts';

/** Ends a call that hangs, but leaves enough time for the first fetch of a large repository. */
export const DEFAULT_TIMEOUT_MS = 30 * 60_000;

export type Variables = Record<string, string>;

export interface GitOptions {
  /** A string is a byte string: latin1, with one character for each byte. */
  input?: string | Buffer;
  inputFile?: string;
  /** Standard output goes to this file instead of the result. */
  outputFile?: string;
  signal?: AbortSignal;
  timeoutMs?: number;
  maxBytes?: number;
}

export interface GitResult {
  /** Undefined if git did not exit by itself. */
  code: number | undefined;
  stdout: Buffer;
  /** Git's standard error, or a description of why it did not run or finish. */
  errorText: string;
  overflowed: boolean;
}

/** Runs git with exactly these variables, and nothing from this process's environment. */
export class Git {
  readonly #env: Variables;
  readonly #cwd: string;
  readonly #globalArgs: string[];

  constructor(env: Variables, cwd = '/', globalArgs: string[] = []) {
    this.#env = env;
    this.#cwd = cwd;
    this.#globalArgs = globalArgs;
  }

  with(env: Variables, cwd = this.#cwd): Git {
    return new Git({ ...this.#env, ...env }, cwd, this.#globalArgs);
  }

  /** Returns a git that runs in the work tree `root`, with `index` as its index file. */
  inWorkTree(root: string, index: string): Git {
    return this.with({ GIT_WORK_TREE: root, GIT_INDEX_FILE: index }, root);
  }

  /** Starts a git that keeps running, with a pipe for each standard stream. */
  start(args: string[]): Promise<ChildProcess> {
    return startProcess('git', [...this.#globalArgs, ...args], { cwd: this.#cwd, env: this.#env, detached: true });
  }

  /** Runs git and returns its result, whatever the exit code. Throws only if `signal` aborts. */
  async tryRun(args: string[], options: GitOptions = {}): Promise<GitResult> {
    const { input, timeoutMs = DEFAULT_TIMEOUT_MS, maxBytes = 2 ** 31 } = options;
    // Git gets its own session, so ssh has no terminal to prompt on, and Ctrl-C cannot interrupt the final snapshot.
    const result = await runPooled('git', [...this.#globalArgs, ...args], {
      ...options,
      cwd: this.#cwd,
      env: this.#env,
      input: typeof input === 'string' ? Buffer.from(input, 'latin1') : input,
      timeoutMs,
      maxBytes,
    });

    let errorText = result.stderr || result.status;
    if (result.exceeded === 'timeout') errorText = `timed out after ${timeoutMs / 1000} s`;
    else if (result.startError?.code === 'ENOENT') errorText = `git is not on PATH, or the folder ${this.#cwd} is gone`;
    return {
      code: result.exitCode,
      stdout: result.stdout,
      errorText,
      overflowed: result.exceeded === 'output',
    };
  }

  async bytes(args: string[], options?: GitOptions): Promise<Buffer> {
    const result = await this.tryRun(args, options);
    if (result.code !== 0) throw gitError(args, result);
    return result.stdout;
  }

  async text(args: string[], options?: GitOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().trimEnd();
  }

  /** The records of a command run with `-z`. */
  async records(args: string[], options?: GitOptions): Promise<string[]> {
    return splitRecords(await this.bytes(args, options));
  }
}

export function gitError(args: string[], result: GitResult): GitError {
  return new GitError(`git ${args[0]} failed: ${result.errorText}`);
}

/** Returns byte strings (latin1), which preserve names that are not UTF-8. */
export function splitRecords(output: Buffer): string[] {
  return output.toString('latin1').split('\0').slice(0, -1);
}

export function joinRecords(records: Iterable<string>, terminator = '\0'): string {
  return Array.from(records, (record) => record + terminator).join('');
}
