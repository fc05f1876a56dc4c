import { AttemptEnded, fail } from '../../jobs/outcome.ts';
import { truncate } from '../../jobs/text.ts';
import { CappedOutput } from '../../sandbox/output.ts';
import { ProgramMissing } from '../../sandbox/program.ts';
import type { Shell } from '../../sandbox/types.ts';
import type { Runner, RunnerContext } from '../runner.ts';
import { describeUndoneChanges, submoduleEditsIn } from '../scope-violations.ts';
import { checkPendingFailure } from '../stop-conditions.ts';
import { answerFromText, answerInstructions } from '../text-answer.ts';
import { type GatewayEndpoint, withGateway } from '../with-gateway.ts';
import { CommandCheckpointer } from './checkpointer.ts';

const MAX_RESULT_BYTES = 1024 * 1024;
/** A higher status means that a program could not be run or was killed, which a stronger model would not change. */
const MAX_OWN_EXIT_CODE = 125;

/**
 * Runs any program as the agent. Sluice cannot resume the program's conversation, so each attempt restarts it with the
 * files and the progress file that the previous attempt saved.
 */
export const loadCommand: Runner = async (context) => {
  const checkpointer = await CommandCheckpointer.load(context);
  return {
    needsSetup: !context.journal.pendingFailure && checkpointer.result === undefined,
    run: async () => answerFromText(await runProgram(context, checkpointer)),
  };
};

async function runProgram(context: RunnerContext, checkpointer: CommandCheckpointer): Promise<string> {
  const { lazyWorkspace } = context;
  checkPendingFailure(context);
  await checkpointer.undoScopeViolations();
  if (checkpointer.result !== undefined) return rejectSubmoduleEdits(context, checkpointer, checkpointer.result);

  const { shell } = await lazyWorkspace.open();
  const stdin = await promptOf(context, checkpointer.undone);
  const env = await checkpointer.begin();
  let result: string | undefined;
  try {
    // The checkpointer does all the saving, in order, so that an older snapshot never overwrites a newer one.
    const beforeCall = () => checkpointer.saveLive().then(() => ({}));
    result = await withGateway(context, { beforeCall, canResume: false }, (endpoint) =>
      execute(context, shell, endpoint, { stdin, env }),
    );
  } finally {
    await checkpointer.end(result);
  }
  return rejectSubmoduleEdits(context, checkpointer, result);
}

/**
 * Fails a run that edited a submodule. Those edits were undone after the program exited, so its result is incomplete.
 */
async function rejectSubmoduleEdits(
  { spec, save }: RunnerContext,
  checkpointer: CommandCheckpointer,
  result: string,
): Promise<string> {
  const edits = submoduleEditsIn(checkpointer.undone, spec.scope);
  if (edits.length === 0) return result;
  await save({ note: 'Your last run was not accepted.' });
  return fail(
    'landing_failed',
    `The agent changed files inside a submodule, which cannot land: ${truncate(edits.join(', '), 2000)}.`,
  );
}

async function promptOf({ profile, promptContext, journal, spec }: RunnerContext, undone: string[]): Promise<string> {
  const undoneNotice = describeUndoneChanges(undone, spec.scope);
  return [profile.system_prompt, await promptContext.task(), ...answerInstructions(spec), journal.note, undoneNotice]
    .filter(Boolean)
    .join('\n\n');
}

async function execute(
  { profile: { command = [] }, spec, redact }: RunnerContext,
  shell: Shell,
  endpoint: GatewayEndpoint,
  { stdin, env }: { stdin: string; env: Record<string, string> },
): Promise<string> {
  const { url, token, signal } = endpoint;
  const gateway = {
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: token,
    // Anthropic's clients add `/v1` themselves, and OpenAI's do not.
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: token,
    SLUICE_MODEL: spec.model,
  };
  const stdout = new CappedOutput(MAX_RESULT_BYTES);
  const { exitCode, stderr } = await shell
    .exec(command, { stdin, env: { ...env, ...gateway }, signal, onStdout: (chunk) => stdout.add(chunk) })
    .catch((error: unknown) => {
      if (error instanceof ProgramMissing) fail('runner_failed', error.message);
      throw error;
    });

  const text = redact(stdout.text()).replaceAll('\0', '').trimEnd();
  if (exitCode === 0) return text;
  const { refusal } = endpoint.last();
  const lines = [
    `${command[0]} exited with status ${exitCode}.`,
    refusal && `The provider refused its last call: ${refusal.message}`,
    stderr.trim() || text,
  ];
  const message = lines.filter(Boolean).join('\n');
  const isFailureOfWork = !refusal && exitCode !== null && exitCode <= MAX_OWN_EXIT_CODE;
  throw new AttemptEnded({ kind: 'failed', reason: 'runner_failed', message, isFailureOfWork });
}
