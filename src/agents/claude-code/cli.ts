import { mkdtemp, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Redact } from '../../config/secrets.ts';
import { fail } from '../../jobs/outcome.ts';
import { outputCapOf } from '../../jobs/output-cap.ts';
import type { Effort } from '../../jobs/settings.ts';
import type { Json } from '../../providers/json.ts';
import { ProgramMissing } from '../../sandbox/program.ts';
import type { ExecResult, Shell } from '../../sandbox/types.ts';
import type { RunnerContext } from '../runner.ts';
import type { SessionCheckpointer } from './checkpointer.ts';
import { eventReader } from './events.ts';
import { instructionsOf } from './instructions.ts';
import { commandOf } from './program.ts';
import { PROJECT, SessionFile, type SessionFolder } from './session-file.ts';
import { toolsOf } from './tools.ts';
import { openTurnHook, type Turn } from './turn-hook.ts';

const CONTINUE_PROMPT = 'Continue from where you left off.';

/** What differs between the ways in which Claude Code can reach a model. */
export interface RunOptions {
  args: string[];
  env: Record<string, string>;
  expose?: string[];
  signal: AbortSignal;
  /** Is given the opening words of each start. */
  onStart?: (message: string) => void;
  onEvent?: (event: Json) => void;
  /** Claude Code waits for this after each turn's tools, and the agent is told what it returns. */
  onTurn?: (turn: Turn) => Promise<string | undefined>;
}

export interface CliResult extends ExecResult {
  /** Its last `result` event. */
  result: Json | undefined;
}

/** Claude Code in a job's workspace, with the job's saved session in place. */
export class Cli {
  readonly file: SessionFile;
  readonly #context: RunnerContext;
  readonly #checkpointer: SessionCheckpointer;
  readonly #shell: Shell;
  /** The name of its own folder in the shell's home. */
  readonly #folder: string;

  private constructor(
    context: RunnerContext,
    checkpointer: SessionCheckpointer,
    shell: Shell,
    folder: string,
    file: SessionFile,
  ) {
    this.file = file;
    this.#context = context;
    this.#checkpointer = checkpointer;
    this.#shell = shell;
    this.#folder = folder;
  }

  /** The session goes in `privateConfig`, or else in `sessions`, from where the caller must remove it. */
  static async prepare(
    context: RunnerContext,
    checkpointer: SessionCheckpointer,
    redact: Redact,
    sessions?: SessionFolder,
  ): Promise<Cli> {
    const { shell } = await context.lazyWorkspace.open();
    // A new name, since the agent may have left a link under any that it knows.
    const folder = basename(await mkdtemp(join(shell.home.outside, '.claude-')));
    await writeFile(join(shell.home.outside, folder, 'instructions.md'), await instructionsOf(context));
    const privateSessions = { root: shell.home.outside, path: join(folder, 'projects', PROJECT) };
    const file = new SessionFile(sessions ?? privateSessions, context.caller.id, redact);
    await file.restore(checkpointer.lines);
    return new Cli(context, checkpointer, shell, folder, file);
  }

  /** The empty configuration folder, as Claude Code sees it. */
  get privateConfig(): string {
    return join(this.#shell.home.inside, this.#folder);
  }

  async run(options: RunOptions): Promise<CliResult> {
    const hook = options.onTurn && (await openTurnHook(options.onTurn));
    try {
      const settings = JSON.stringify({ disableAllHooks: false, hooks: hook?.settings });
      await writeFile(join(this.#shell.home.outside, this.#folder, 'sluice.json'), settings);
      return await this.#converse({
        ...options,
        signal: AbortSignal.any([options.signal, ...(hook ? [hook.failed] : [])]),
      });
    } finally {
      await hook?.close();
    }
  }

  async #converse(options: RunOptions): Promise<CliResult> {
    const { lines, answer } = this.#checkpointer;
    const note = this.#checkpointer.takeNote();
    const isNew = lines.length === 0;
    const message = isNew
      ? [await this.#context.promptContext.task(), note].filter(Boolean).join('\n\n')
      : (note ?? CONTINUE_PROMPT);
    options.onStart?.(message);
    if (isNew || answer) return this.#exec(options, encodePrompt(message));

    // Given a prompt in the middle of a turn, Claude Code first makes up a reply that closes the turn. This way the
    // model sees its tool results last, as if nothing had happened. A version that lacks the way ends without a word.
    const resuming = { CLAUDE_CODE_RESUME_INTERRUPTED_TURN: '1', CLAUDE_CODE_RESUME_PROMPT: message };
    const exit = await this.#exec({ ...options, env: { ...options.env, ...resuming } }, '');
    return exit.result || exit.exitCode !== 0 ? exit : this.#exec(options, encodePrompt(message));
  }

  async #exec({ args, env, expose, signal, onEvent }: RunOptions, stdin: string): Promise<CliResult> {
    let result: Json | undefined;
    const onStdout = eventReader((event) => {
      if (event.type === 'result') result = event;
      onEvent?.(event);
    });
    const argv = [...commandOf(this.#context.profile), ...this.#args(), ...args];
    const exit = await this.#shell
      .exec(argv, { stdin, env: { ...this.#env(), ...env }, expose, signal, onStdout })
      .catch((error: unknown) => {
        if (error instanceof ProgramMissing)
          fail('runner_failed', `Claude Code could not be started. ${error.message}`);
        throw error;
      });
    return { ...exit, result };
  }

  #args(): string[] {
    const tools = toolsOf(this.#context).join(',');
    return [
      ['--print', '--verbose', '--input-format', 'stream-json', '--output-format', 'stream-json'],
      [this.#checkpointer.lines.length > 0 ? '--resume' : '--session-id', this.file.id],
      ['--model', this.#context.spec.model],
      ['--permission-mode', 'dontAsk', '--tools', tools, '--allowedTools', tools],
      ['--strict-mcp-config', '--disable-slash-commands'],
      ['--settings', join(this.privateConfig, 'sluice.json')],
      ['--append-system-prompt-file', join(this.privateConfig, 'instructions.md')],
    ].flat();
  }

  #env(): Record<string, string> {
    const { spec, children, gate, caller } = this.#context;
    return {
      CLAUDE_CODE_PROJECT_DIR_NAME: PROJECT,
      CLAUDE_CODE_MAX_OUTPUT_TOKENS: `${outputCapOf(spec, gate.describe(caller).contextTokens)}`,
      ...(spec.effort && effortVariables(spec.effort)),
      CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH: `${Math.max(1, children.remainingDepth)}`,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      // Either would change files behind a checkpoint's back.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
    };
  }
}

/** Claude Code's levels begin at `low`, and it fits each to the model by itself. */
const effortVariables = (effort: Effort): Record<string, string> => ({
  CLAUDE_CODE_EFFORT_LEVEL: effort === 'none' || effort === 'minimal' ? 'low' : effort,
  ...(effort === 'none' && { MAX_THINKING_TOKENS: '0' }),
});

/** Words that begin with a slash would be taken for one of Claude Code's commands. */
function encodePrompt(message: string): string {
  const content = message.trimStart().startsWith('/') ? `Your task:\n\n${message}` : message;
  return `${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`;
}
