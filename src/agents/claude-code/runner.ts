import { fail } from '../../jobs/outcome.ts';
import type { RunnerContext } from '../runner.ts';
import { runThroughGateway } from './gateway.ts';
import { runOnOwnLogin } from './own-login.ts';
import { Recorder } from './recorder.ts';

/** The operator's own Claude Code. It is started again for as long as there is something that it has yet to hear. */
export async function runClaudeCode(context: RunnerContext): Promise<string> {
  const { journal, caller, profile } = context;
  const run = profile.auth === 'own-login' ? runOnOwnLogin : runThroughGateway;
  const recorder = new Recorder(context, await journal.state());
  for (;;) {
    if (journal.pendingFailure) fail(journal.pendingFailure.reason, journal.pendingFailure.message);
    if (recorder.answer && !journal.note) return recorder.answer;
    caller.stopping.throwIfAborted();
    await run(context, recorder);
  }
}
