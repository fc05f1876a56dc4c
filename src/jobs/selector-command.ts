import type { JobSpec } from './submission.ts';

export class SelectorCommandError extends Error {}

/** Runs the `command` of a `for_each` template in a sandboxed checkout of `base`. */
export interface SelectorCommands {
  /** Throws `SelectorCommandError` if the command or its setup fails, exceeds a limit or prints nothing. */
  run(request: SelectorCommand): Promise<CommandOutput>;
}

export interface SelectorCommand {
  command: string;
  timeoutSeconds: number;
  /** A job with the repository and base, the `setup` that runs first, and the `env` of both commands. */
  spec: JobSpec;
}

export interface CommandOutput {
  stdout: string;
  /** The checkout's absolute path, as the command saw it. */
  root: string;
  /** The files and folders in the checkout that git ignores, such as what `setup` installed. */
  ignored: string[];
}
