import { runProcess } from '../../process/run.ts';
import { GitError } from '../errors.ts';

/** Long enough for the first fetch of a large repository. It exists to end a call that hangs. */
const DEFAULT_TIMEOUT_MS = 30 * 60_000;

export type Variables = Record<string, string>;

export interface Call {
  /** A string is taken as bytes, one to a character. */
  input?: string | Buffer;
  inputFile?: string;
  /** Takes the output, which is then not returned. */
  outputFile?: string;
  signal?: AbortSignal;
  timeoutMs?: number;
  maxBytes?: number;
}

export interface Result {
  /** Undefined if git did not exit by itself. */
  code: number | undefined;
  stdout: Buffer;
  /** What git said on stderr, or else why it could not say anything. */
  complaint: string;
  overflowed: boolean;
}

/** Runs git with exactly these variables, and nothing from this process's environment. */
export class Git {
  readonly #env: Variables;
  readonly #cwd: string;
  readonly #options: string[];

  constructor(env: Variables, cwd = '/', options: string[] = []) {
    this.#env = env;
    this.#cwd = cwd;
    this.#options = options;
  }

  with(env: Variables, cwd = this.#cwd): Git {
    return new Git({ ...this.#env, ...env }, cwd, this.#options);
  }

  /** For callers to whom a failure is an answer. Throws only if `signal` aborts. */
  async attempt(args: string[], call: Call = {}): Promise<Result> {
    const { input, timeoutMs = DEFAULT_TIMEOUT_MS, maxBytes = 2 ** 31 } = call;
    const result = await runProcess('git', [...this.#options, ...args], {
      ...call,
      cwd: this.#cwd,
      env: this.#env,
      input: typeof input === 'string' ? Buffer.from(input, 'latin1') : input,
      timeoutMs,
      maxBytes,
      // A session of its own has no terminal for ssh to prompt on, and Ctrl-C cannot cut the last snapshot short.
      detached: true,
    });

    let complaint = result.stderr || result.status;
    if (result.exceeded === 'timeout') complaint = `no answer within ${timeoutMs / 1000} s`;
    else if (result.startError?.code === 'ENOENT') complaint = `git is not on PATH, or the folder ${this.#cwd} is gone`;
    return {
      code: result.exitCode,
      stdout: result.stdout,
      complaint,
      overflowed: result.exceeded === 'output',
    };
  }

  async bytes(args: string[], call?: Call): Promise<Buffer> {
    const result = await this.attempt(args, call);
    if (result.code !== 0) throw failure(args, result);
    return result.stdout;
  }

  async text(args: string[], call?: Call): Promise<string> {
    return (await this.bytes(args, call)).toString().trimEnd();
  }

  /** The records of a command run with `-z`. */
  async records(args: string[], call?: Call): Promise<string[]> {
    return splitRecords(await this.bytes(args, call));
  }
}

export function failure(args: string[], result: Result): GitError {
  return new GitError(`git ${args[0]} failed: ${result.complaint}`);
}

/** Each byte becomes one character, so that names which are not UTF-8 survive. */
export function splitRecords(output: Buffer): string[] {
  return output.toString('latin1').split('\0').slice(0, -1);
}

export function joinRecords(records: Iterable<string>, terminator = '\0'): string {
  return Array.from(records, (record) => record + terminator).join('');
}
