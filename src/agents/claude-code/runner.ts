import { fail } from '../../jobs/outcome.ts';
import type { Runner, RunnerContext } from '../runner.ts';
import { SessionCheckpointer } from './checkpointer.ts';
import { runThroughGateway } from './gateway.ts';
import { runOnOwnLogin } from './own-login.ts';

export const loadClaudeCode: Runner = async (context) => {
  const { journal } = context;
  const checkpointer = new SessionCheckpointer(context, await journal.state());
  return {
    needsSetup: !journal.pendingFailure && (!checkpointer.answer || journal.note !== undefined),
    run: () => runUntilDone(context, checkpointer),
  };
};

/** Runs the operator's own Claude Code, and starts it again for as long as there is a note that it has not read. */
async function runUntilDone(context: RunnerContext, checkpointer: SessionCheckpointer): Promise<string> {
  const { journal, caller, profile } = context;
  const run = profile.auth === 'own-login' ? runOnOwnLogin : runThroughGateway;
  for (;;) {
    if (journal.pendingFailure) fail(journal.pendingFailure.reason, journal.pendingFailure.message);
    if (checkpointer.answer && !journal.note) return checkpointer.answer;
    caller.stopping.throwIfAborted();
    await run(context, checkpointer);
  }
}
