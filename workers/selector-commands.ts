import pLimit from 'p-limit';
import { closeWorkspace, type SetupContext, setUpWorkspace } from '../src/agents/setup.ts';
import type { Setup } from '../src/config/setup.ts';
import { SetupError } from '../src/config/setup-error.ts';
import {
  type CommandOutput,
  type SelectorCommand,
  SelectorCommandError,
  type SelectorCommands,
} from '../src/jobs/selector-command.ts';
import { truncate } from '../src/jobs/text.ts';
import type { CommandResult, Shell, Shells } from '../src/sandbox/types.ts';
import { setupCacheOf } from '../src/setup-cache/setup-cache.ts';
import { shellsOf } from '../src/workspace/local.ts';
import { targetOf } from '../src/workspace/target.ts';
import type { Target, Workspace, Workspaces } from '../src/workspace/types.ts';

const MAX_OUTPUT_MIB = 16;
const MAX_ERROR_LENGTH = 2000;
/** The commands run beside the API, so only a few run at once. */
const MAX_CONCURRENT = 4;
/** Covers the wait for a turn, the checkout, `setup` and the command. HTTP clients give up after 300 seconds. */
const MAX_TOTAL_SECONDS = 280;

const LIST_IGNORED = 'git ls-files -z --others --ignored --exclude-standard --directory';

/** Runs `for_each.command` for the API's process, with the same sandbox and setup cache as a worker's commands. */
export class SandboxedSelectorCommands implements SelectorCommands {
  readonly #setup: Setup;
  readonly #workspaces: Workspaces;
  readonly #limit = pLimit(MAX_CONCURRENT);
  readonly #closing = new AbortController();
  /** Created on first use, because probing the sandbox would slow every start. */
  #shells: Shells | undefined;

  constructor(setup: Setup, workspaces: Workspaces) {
    this.#setup = setup;
    this.#workspaces = workspaces;
  }

  async run(request: SelectorCommand): Promise<CommandOutput> {
    const deadline = AbortSignal.timeout(MAX_TOTAL_SECONDS * 1000);
    try {
      return await this.#limit(() => this.#runInCheckout(request, AbortSignal.any([deadline, this.#closing.signal])));
    } catch (error) {
      if (deadline.aborted) {
        throw new SelectorCommandError(
          `The checkout, \`setup\` and the command took over ${MAX_TOTAL_SECONDS} s. If the command does not need \`setup\`, set \`command_setup: false\``,
        );
      }
      const isUsersToFix = error instanceof SelectorCommandError || error instanceof SetupError;
      throw isUsersToFix ? new SelectorCommandError(this.#setup.redact(error.message)) : error;
    }
  }

  /** Ends the commands that are running. */
  close(): void {
    this.#closing.abort(new Error('Sluice is stopping.'));
  }

  async #runInCheckout(request: SelectorCommand, signal: AbortSignal): Promise<CommandOutput> {
    const { spec } = request;
    const target = targetOf(spec) as Target;
    const context = await this.#setupContext();
    const open = async (): Promise<Workspace> =>
      (await this.#workspaces.openWithout(target, [], target.base_commit, signal)).workspace;
    const workspace = await open();
    let shell: Shell | undefined;
    try {
      shell = await context.shells.open(workspace, spec.env ?? {});
      const failure = await setUpWorkspace(context, { spec, workspace, shell, openClean: open, signal });
      if (failure) {
        throw new SelectorCommandError(
          `\`setup\` runs before the command, unless \`command_setup\` is false. ${truncate(failure, MAX_ERROR_LENGTH)}`,
        );
      }
      const result = await capture(shell, request, signal);
      const problem = problemWith(result, request);
      if (problem) throw new SelectorCommandError(`${problem}\n${truncate(result.output, MAX_ERROR_LENGTH)}`.trimEnd());

      const { stdout: ignored } = await capture(shell, { ...request, command: LIST_IGNORED }, signal);
      return { stdout: result.stdout, root: shell.root, ignored: ignored.split(/\/?\0/).filter(Boolean) };
    } finally {
      await closeWorkspace(context, { workspace, shell });
    }
  }

  async #setupContext(): Promise<SetupContext> {
    this.#shells ??= await shellsOf(this.#setup);
    // A daemon with no workers has nothing else that removes the folders of a killed command.
    await this.#shells.sweep();
    const { log } = this.#setup;
    return { workspaces: this.#workspaces, shells: this.#shells, setupCache: setupCacheOf(this.#setup), log };
  }
}

/** `output` holds only standard error. */
type Captured = CommandResult & { stdout: string };

async function capture(shell: Shell, request: SelectorCommand, signal: AbortSignal): Promise<Captured> {
  const overflow = new AbortController();
  const chunks: Buffer[] = [];
  let bytes = 0;
  const result = await shell.run(request.command, {
    timeoutMs: request.timeoutSeconds * 1000,
    signal: AbortSignal.any([signal, overflow.signal]),
    onStdout(chunk) {
      bytes += chunk.length;
      if (bytes <= MAX_OUTPUT_MIB * 2 ** 20) chunks.push(chunk);
      else
        overflow.abort(new SelectorCommandError(`The command printed over ${MAX_OUTPUT_MIB} MiB. Narrow its output`));
    },
  });
  return { ...result, stdout: new TextDecoder().decode(Buffer.concat(chunks)) };
}

/** A failed command's output is never used, because a partial list would silently leave files out. */
function problemWith({ exitCode, timedOut, stdout }: Captured, request: SelectorCommand): string | undefined {
  if (timedOut)
    return `The command timed out after ${request.timeoutSeconds} s. Narrow it, or raise \`command_timeout_seconds\`.`;
  const hasOutput = /[^\s\0]/.test(stdout);
  if (hasOutput && exitCode === 0) return undefined;
  if (hasOutput)
    return `The command exited with ${exitCode}, so its output may be incomplete. If that status is normal, as it is for a compiler that finds errors, end the command with \`|| true\`.`;
  if (exitCode === 0) return 'The command printed nothing on standard output, so there are no jobs.';
  return `The command exited with ${exitCode} and printed nothing on standard output${exitCode === 1 ? ', as grep does when nothing matches' : ''}.`;
}
