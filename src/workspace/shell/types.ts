export interface CommandResult {
  /** Null if it was ended before it exited. */
  exitCode: number | null;
  timedOut: boolean;
  /** Standard output and error as they interleaved, cut in the middle if it was long. Always well-formed text. */
  output: string;
}

/** Runs one attempt's commands in its workspace. */
export interface Shell {
  /** The workspace's path as commands see it. In the sandbox it is the same for every attempt on every machine. */
  readonly root: string;
  /**
   * Settles only once the command and every process that it started are gone. Rejects with the signal's reason if
   * that was aborted.
   */
  run(command: string, options: { timeoutMs: number; signal: AbortSignal }): Promise<CommandResult>;
  /** Removes the private temp and home folders. Safe to call twice. */
  close(): Promise<void>;
}

export interface Shells {
  /** Whether commands run in bubblewrap, and if not, why not and how to mend that. */
  readonly sandbox: { active: true } | { active: false; why: string };
  open(workspace: { root: string; borrows: string[] }, env: Record<string, string>): Promise<Shell>;
  /** Ends the processes, and removes the folders, that dead workers left behind. */
  sweep(): Promise<void>;
}
