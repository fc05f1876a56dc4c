import type { Config } from '../config/config.ts';
import type { JobSpec } from '../jobs/submission.ts';
import type { Store } from '../store/store.ts';
import type { Target, Workspaces } from '../workspace/types.ts';

export interface PlanningContext {
  config: Config;
  store: Store;
  workspaces: Workspaces;
  /** Without it, `for_each.command` is refused. */
  selectorCommands?: SelectorCommands;
}

/** Runs the `command` of a `for_each` template in a sandboxed checkout of `base`. */
export interface SelectorCommands {
  /** Throws `TemplateError` if the command or its setup fails, exceeds a limit or prints nothing. */
  run(request: SelectorCommand): Promise<CommandOutput>;
}

export interface SelectorCommand {
  command: string;
  timeoutSeconds: number;
  target: Target;
  /** A job with the `setup` that runs first, and the `env` of both commands. */
  spec: JobSpec;
}

export interface CommandOutput {
  stdout: string;
  /** The checkout's absolute path, as the command saw it. */
  root: string;
  /** The files and folders in the checkout that git ignores, such as what `setup` installed. */
  ignored: string[];
}
