export interface CommandResult {
  /** Null if it was ended before it exited. */
  exitCode: number | null;
  timedOut: boolean;
  /** Interleaved standard output and error, as well-formed text. Long output is truncated in the middle. */
  output: string;
}

export interface RunOptions {
  timeoutMs: number;
  signal: AbortSignal;
  /** Receives standard output. The result then holds only standard error. */
  onStdout?: (chunk: Buffer) => void;
}

export interface ExecOptions {
  stdin: string;
  /** Overrides the job's variables. They never appear in a process's arguments, so they may hold a token. */
  env: Record<string, string>;
  signal: AbortSignal;
  onStdout(chunk: Buffer): void;
  /** Extra files and folders to mount writable at their host paths. Those that do not exist are skipped. */
  expose?: string[];
}

export interface ExecResult {
  /** Null if it was ended before it exited. */
  exitCode: number | null;
  /** Cut in the middle if it was long. */
  stderr: string;
}

/** Runs one attempt's commands in its workspace. */
export interface Shell {
  /** The workspace's path as commands see it. In the sandbox it is the same for every attempt on every machine. */
  readonly root: string;
  /** The private home folder, as commands see it and as the worker does. Commands can put links in it. */
  readonly home: { inside: string; outside: string };
  /** The private temp folder, as the worker sees it. */
  readonly temp: string;
  /** Whether any command has been started. */
  readonly hasRun: boolean;
  /**
   * Settles only once the command and every process that it started are gone. Rejects with the signal's reason if
   * that was aborted.
   */
  run(command: string, options: RunOptions): Promise<CommandResult>;
  /**
   * Like `run`, but runs `argv` without a shell or a timeout. The program, and any file that an argument names by
   * absolute path, is readable in the sandbox. Rejects with `ProgramMissing` if the program cannot be started.
   */
  exec(argv: string[], options: ExecOptions): Promise<ExecResult>;
  /** Removes the private temp and home folders. Safe to call twice. */
  close(): Promise<void>;
}

export interface Shells {
  /** Whether commands run in bubblewrap. If not, `reason` gives the cause and the fix. */
  readonly sandbox: { active: true } | { active: false; reason: string };
  open(workspace: { root: string; objectDirs: string[] }, env: Record<string, string>): Promise<Shell>;
  /** Ends the processes, and removes the folders, that dead workers left behind. */
  sweep(): Promise<void>;
}
