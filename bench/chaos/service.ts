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
  /** The line that it prints once it is up. */
  ready: RegExp;
}

const RESTART_MS = 250;

/** A real process, which is started again whenever it ends, as a service manager would. */
export class Service {
  readonly name: string;
  /** Its ready line, while it is up. */
  greeting: RegExpExecArray | undefined;
  /** How it ended, each time that it was up and nobody had signalled it. */
  readonly crashes: string[] = [];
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

  /** It is up, and no fault has hold of it. */
  get isWell(): boolean {
    return this.greeting !== undefined && !this.#isFrozen && !this.#isEnding;
  }

  async up(): Promise<this> {
    await until(`${this.name} to start (see ${this.#options.logFile})`, () => this.isWell);
    return this;
  }

  /** Resolves once it has ended. The next one starts after `downMs`. */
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
      if (this.greeting && !this.#isEnding) this.crashes.push(`${this.name} ended by itself, with ${ending}`);
      [this.#child, this.greeting, this.#isEnding] = [undefined, undefined, false];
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
        if (child === this.#child) this.greeting ??= ready.exec(line) ?? undefined;
      });
    }
    const [code, signal] = (await once(child, 'exit')) as [number | null, string | null];
    return signal ?? `exit code ${code}`;
  }
}
