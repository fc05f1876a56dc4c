import { mkdtemp, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Redact } from '../../config/secrets.ts';
import type { Effort } from '../../jobs/fields/settings.ts';
import { fail } from '../../jobs/outcome.ts';
import { outputCapOf } from '../../jobs/output-cap.ts';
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

/** The options that differ between a run through the gateway and a run on the user's own login. */
export interface RunOptions {
  args: string[];
  env: Record<string, string>;
  expose?: string[];
  signal: AbortSignal;
  /** Called with the message that starts or resumes the session. */
  onStart?: (message: string) => void;
  onEvent?: (event: Json) => void;
  /** Called after each turn's tools, while Claude Code waits. The returned text is passed to the agent. */
  onTurn?: (turn: Turn) => Promise<string | undefined>;
}

export interface CliResult extends ExecResult {
  /** The last `result` event that Claude Code printed. */
  result: Json | undefined;
}

/** Runs Claude Code in a job's workspace, with the job's saved session restored. */
export class Cli {
  readonly file: SessionFile;
  readonly #context: RunnerContext;
  readonly #checkpointer: SessionCheckpointer;
  readonly #shell: Shell;
  /** The name of this run's folder in the shell's home. */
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

  /**
   * Restores the session into `sessions` if given, and the caller must then remove it. The default is `privateConfig`.
   */
  static async prepare(
    context: RunnerContext,
    checkpointer: SessionCheckpointer,
    redact: Redact,
    sessions?: SessionFolder,
  ): Promise<Cli> {
    const { shell } = await context.lazyWorkspace.open();
    // Use a random name, because the agent may have left a symlink at a predictable one.
    const folder = basename(await mkdtemp(join(shell.home.outside, '.claude-')));
    await writeFile(join(shell.home.outside, folder, 'instructions.md'), await instructionsOf(context));
    const privateSessions = { root: shell.home.outside, path: join(folder, 'projects', PROJECT) };
    const file = new SessionFile(sessions ?? privateSessions, context.caller.id, redact);
    await file.restore(checkpointer.lines);
    return new Cli(context, checkpointer, shell, folder, file);
  }

  /** The path of this run's configuration folder, as Claude Code sees it. */
  get privateConfig(): string {
    return join(this.#shell.home.inside, this.#folder);
  }

  async run(options: RunOptions): Promise<CliResult> {
    const hook = options.onTurn && (await openTurnHook(options.onTurn));
    try {
      const settings = JSON.stringify({ disableAllHooks: false, hooks: hook?.settings });
      await writeFile(join(this.#shell.home.outside, this.#folder, 'sluice.json'), settings);
      return await this.#startOrResume({
        ...options,
        signal: AbortSignal.any([options.signal, ...(hook ? [hook.failed] : [])]),
      });
    } finally {
      await hook?.close();
    }
  }

  async #startOrResume(options: RunOptions): Promise<CliResult> {
    const { lines, answer } = this.#checkpointer;
    const note = this.#checkpointer.takeNote();
    const isNew = lines.length === 0;
    const message = isNew
      ? [await this.#context.promptContext.task(), note].filter(Boolean).join('\n\n')
      : (note ?? CONTINUE_PROMPT);
    options.onStart?.(message);
    if (isNew || answer) return this.#exec(options, encodePrompt(message));

    // If Claude Code gets a prompt in the middle of a turn, it inserts a synthetic reply to close the turn. These
    // variables avoid that, so the model sees its tool results last. A version without them exits with 0 and no result,
    // and is then given the prompt.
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
      // Both features would change files while a checkpoint is taken.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
    };
  }
}

/** Claude Code's lowest effort level is `low`. It adapts the level to the model itself. */
const effortVariables = (effort: Effort): Record<string, string> => ({
  CLAUDE_CODE_EFFORT_LEVEL: effort === 'none' || effort === 'minimal' ? 'low' : effort,
  ...(effort === 'none' && { MAX_THINKING_TOKENS: '0' }),
});

/** Encodes a prompt for stdin. A leading slash gets a prefix, because Claude Code would read it as a slash command. */
function encodePrompt(message: string): string {
  const content = message.trimStart().startsWith('/') ? `Your task:\n\n${message}` : message;
  return `${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`;
}
