export interface CommandResult {
  /** Null if it was ended before it exited. */
  exitCode: number | null;
  timedOut: boolean;
  /** Standard output and error as they interleaved, cut in the middle if it was long. Always well-formed text. */
  output: string;
}

export interface ExecOptions {
  stdin: string;
  /** Set over the job's variables. They appear in no process's arguments, so they may hold a token. */
  env: Record<string, string>;
  signal: AbortSignal;
  onStdout(chunk: Buffer): void;
  /** Further files and folders that it may write, at the same paths inside. Those that do not exist are left out. */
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
  /**
   * Settles only once the command and every process that it started are gone. Rejects with the signal's reason if
   * that was aborted.
   */
  run(command: string, options: { timeoutMs: number; signal: AbortSignal }): Promise<CommandResult>;
  /**
   * Like `run`, for a program with its arguments as they are, and with no timeout. The program, and any file that an
   * argument names by its absolute path, can be read wherever it is. Rejects with `ProgramMissing` if there is none.
   */
  exec(argv: string[], options: ExecOptions): Promise<ExecResult>;
  /** Removes the private temp and home folders. Safe to call twice. */
  close(): Promise<void>;
}

export interface Shells {
  /** Whether commands run in bubblewrap, and if not, why not and how to mend that. */
  readonly sandbox: { active: true } | { active: false; reason: string };
  open(workspace: { root: string; objectDirs: string[] }, env: Record<string, string>): Promise<Shell>;
  /** Ends the processes, and removes the folders, that dead workers left behind. */
  sweep(): Promise<void>;
}
