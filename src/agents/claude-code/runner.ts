import type { Runner, RunnerContext } from '../runner.ts';
import { checkPendingFailure } from '../stop-conditions.ts';
import { answerFromText } from '../text-answer.ts';
import { SessionCheckpointer } from './checkpointer.ts';
import { runThroughGateway } from './gateway.ts';
import { runOnOwnLogin } from './own-login.ts';

export const loadClaudeCode: Runner = async (context) => {
  const { journal } = context;
  const checkpointer = new SessionCheckpointer(context, await journal.runnerState());
  return {
    needsSetup: !journal.pendingFailure && (!checkpointer.answer || journal.note !== undefined),
    run: async () => answerFromText(await runUntilDone(context, checkpointer)),
  };
};

/** Runs the operator's Claude Code until it has a final answer and no note is left to deliver. */
async function runUntilDone(context: RunnerContext, checkpointer: SessionCheckpointer): Promise<string> {
  const { journal, caller, profile } = context;
  const run = profile.auth === 'own-login' ? runOnOwnLogin : runThroughGateway;
  for (;;) {
    checkPendingFailure(context);
    if (checkpointer.answer && !journal.note) return checkpointer.answer;
    caller.stopSignal.throwIfAborted();
    await run(context, checkpointer);
  }
}
