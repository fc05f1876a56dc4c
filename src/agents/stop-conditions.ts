import { fail } from '../jobs/outcome.ts';
import type { RunnerContext } from './runner.ts';

/** Fails the attempt if a checkpoint has recorded a reason why it must fail. */
export function checkPendingFailure({ journal: { pendingFailure } }: RunnerContext): void {
  if (pendingFailure) fail(pendingFailure.reason, pendingFailure.message);
}

/** Fails the attempt if another model call would exceed `max_turns`. `openCalls` have started but have no saved reply. */
export function checkTurnLimit({ journal, spec: { max_turns: limit } }: RunnerContext, openCalls = 0): void {
  if (journal.turns - journal.turnsBeforeRetry + openCalls < limit) return;
  const more = `${limit} more ${limit === 1 ? 'turn' : 'turns'}`;
  fail('max_turns', `The agent reached max_turns (${limit}) without finishing. Retry the job to give it ${more}.`);
}
