import { fail } from '../../jobs/outcome.ts';
import type { Session } from '../runner.ts';
import { runThroughGateway } from './gateway.ts';
import { runOnOwnLogin } from './own-login.ts';
import { Recorder } from './recorder.ts';

/** The operator's own Claude Code. It is started again for as long as there is something that it has yet to hear. */
export async function runClaudeCode(session: Session): Promise<string> {
  const { journal, caller, profile } = session;
  const run = profile.auth === 'own-login' ? runOnOwnLogin : runThroughGateway;
  const recorder = new Recorder(session, await journal.state());
  for (;;) {
    if (journal.verdict) fail(journal.verdict.reason, journal.verdict.message);
    if (recorder.answer && !journal.note) return recorder.answer;
    caller.stopping.throwIfAborted();
    await run(session, recorder);
  }
}
