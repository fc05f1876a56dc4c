import { fail } from '../../jobs/outcome.ts';
import type { Runner, RunnerContext } from '../runner.ts';
import { runThroughGateway } from './gateway.ts';
import { runOnOwnLogin } from './own-login.ts';
import { Recorder } from './recorder.ts';

export const loadClaudeCode: Runner = async (context) => {
  const { journal } = context;
  const recorder = new Recorder(context, await journal.state());
  return {
    needsSetup: !journal.pendingFailure && (!recorder.answer || journal.note !== undefined),
    run: () => runUntilDone(context, recorder),
  };
};

/** Runs the operator's own Claude Code, and starts it again for as long as there is a note that it has not read. */
async function runUntilDone(context: RunnerContext, recorder: Recorder): Promise<string> {
  const { journal, caller, profile } = context;
  const run = profile.auth === 'own-login' ? runOnOwnLogin : runThroughGateway;
  for (;;) {
    if (journal.pendingFailure) fail(journal.pendingFailure.reason, journal.pendingFailure.message);
    if (recorder.answer && !journal.note) return recorder.answer;
    caller.stopping.throwIfAborted();
    await run(context, recorder);
  }
}
