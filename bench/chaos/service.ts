import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from './wait.ts';

export interface ServiceOptions {
  name: string;
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  logFile: string;
  /** Matches the line that the process prints when it is ready. */
  ready: RegExp;
}

const RESTART_MS = 250;

/** A real process, which is started again whenever it ends, as a service manager would. */
export class Service {
  readonly name: string;
  /** The match of the ready line, while the process is up. */
  readyMatch: RegExpExecArray | undefined;
  /** A message for each time that the process exited without being signalled. */
  readonly crashes: string[] = [];
  /** Is called with each line that the process prints. */
  onLine: ((line: string) => void) | undefined;
  readonly #options: ServiceOptions;
  readonly #supervising: Promise<void>;
  #child: ChildProcess | undefined;
  #downMs = RESTART_MS;
  #isFrozen = false;
  #isEnding = false;
  #isClosed = false;

  constructor(options: ServiceOptions) {
    this.name = options.name;
    this.#options = options;
    this.#supervising = this.#supervise();
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** Whether the process is up, and is neither frozen nor being stopped. */
  get isHealthy(): boolean {
    return this.readyMatch !== undefined && !this.#isFrozen && !this.#isEnding;
  }

  async up(): Promise<this> {
    await until(`${this.name} to start (see ${this.#options.logFile})`, () => this.isHealthy);
    return this;
  }

  /** Signals the process and waits for it to exit. It is restarted after `downMs`. */
  async end(signal: 'SIGKILL' | 'SIGTERM', downMs = RESTART_MS): Promise<void> {
    const child = this.#child;
    if (!child) return;
    [this.#isEnding, this.#downMs] = [true, downMs];
    child.kill(signal);
    await once(child, 'exit');
  }

  async freeze(ms: number): Promise<void> {
    const child = this.#child;
    this.#isFrozen = true;
    child?.kill('SIGSTOP');
    await sleep(ms);
    child?.kill('SIGCONT');
    this.#isFrozen = false;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.end('SIGKILL', 0);
    await this.#supervising;
  }

  async #supervise(): Promise<void> {
    while (!this.#isClosed) {
      const ending = await this.#runOnce();
      if (this.readyMatch && !this.#isEnding) this.crashes.push(`${this.name} exited unexpectedly, with ${ending}`);
      [this.#child, this.readyMatch, this.#isEnding] = [undefined, undefined, false];
      await sleep(this.#downMs);
      this.#downMs = RESTART_MS;
    }
  }

  async #runOnce(): Promise<string> {
    const { argv, cwd, env, logFile, ready } = this.#options;
    const [program = '', ...args] = argv;
    const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
    this.#child = child;
    for (const stream of [child.stdout, child.stderr]) {
      createInterface(stream).on('line', (line) => {
        appendFileSync(logFile, `${line}\n`);
        this.onLine?.(line);
        if (child === this.#child) this.readyMatch ??= ready.exec(line) ?? undefined;
      });
    }
    const [code, signal] = (await once(child, 'exit')) as [number | null, string | null];
    return signal ?? `exit code ${code}`;
  }
}
