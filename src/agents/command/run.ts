import { fail } from '../../jobs/outcome.ts';
import { clip } from '../../jobs/text.ts';
import { CappedOutput } from '../../workspace/shell/output.ts';
import { ProgramMissing } from '../../workspace/shell/program.ts';
import type { Shell } from '../../workspace/shell/types.ts';
import { type Relay, withGateway } from '../relay.ts';
import type { Session } from '../runner.ts';
import { straysInWords, submoduleEditsAmong } from '../strays.ts';
import { Keeper } from './keeper.ts';

const MAX_RESULT_BYTES = 1024 * 1024;

/**
 * Any program as the agent. Sluice cannot resume its conversation, so each attempt starts it anew on the files and the
 * progress file that the last one left.
 */
export async function runCommand(session: Session): Promise<string> {
  const { journal, desk, gate, caller } = session;
  if (journal.verdict) fail(journal.verdict.reason, journal.verdict.message);
  const keeper = await Keeper.load(session);
  if (keeper.result === undefined) await gate.expect(caller);
  await keeper.undoStrays();
  if (keeper.result !== undefined) return accept(session, keeper, keeper.result);

  const { shell } = await desk.open();
  const stdin = await promptOf(session, keeper.undone);
  const env = await keeper.begin();
  let result: string | undefined;
  try {
    // The keeper saves by itself, so that an older snapshot can never be written over a newer one.
    const beforeCall = () => keeper.saveLive().then(() => ({}));
    result = await withGateway(session, { beforeCall, canResume: false }, (relay) =>
      execute(session, shell, relay, { stdin, env }),
    );
  } finally {
    await keeper.end(result);
  }
  return accept(session, keeper, result);
}

/** A program hears of undone changes only in its next run, so one that edited a submodule does not know that its work is partial. */
async function accept({ spec, save }: Session, keeper: Keeper, result: string): Promise<string> {
  const edits = submoduleEditsAmong(keeper.undone, spec.scope);
  if (edits.length === 0) return result;
  await save({ note: 'Your last run was not accepted.' });
  return fail(
    'landing_failed',
    `The agent changed files inside a submodule, which cannot land: ${clip(edits.join(', '), 2000)}.`,
  );
}

async function promptOf({ profile, briefing, journal, spec }: Session, undone: string[]): Promise<string> {
  const strays = straysInWords(undone, spec.scope);
  return [profile.system_prompt, await briefing.task(), journal.note, strays].filter(Boolean).join('\n\n');
}

async function execute(
  { profile: { command = [] }, spec, redact }: Session,
  shell: Shell,
  relay: Relay,
  { stdin, env }: { stdin: string; env: Record<string, string> },
): Promise<string> {
  const { url, token, signal } = relay;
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
  const { refusal } = relay.last();
  const lines = [
    `${command[0]} exited with status ${exitCode}.`,
    refusal && `The provider refused its last call: ${refusal.message}`,
    stderr.trim() || text,
  ];
  return fail('runner_failed', lines.filter(Boolean).join('\n'));
}
