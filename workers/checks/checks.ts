import type { RunnerContext } from '../../src/agents/runner.ts';
import { fail } from '../../src/jobs/outcome.ts';
import type { Check, ProposedChange } from './check.ts';
import { verify } from './verify.ts';

/** Every check, cheapest first. */
const CHECKS: Check[] = [verify];

/** Fails the attempt at the first check that the change does not pass, and saves the reason for the agent. */
export async function runChecks(context: RunnerContext, change: ProposedChange): Promise<void> {
  const { stopwatch, save, redact } = context;
  for (const check of CHECKS) {
    const failure = await stopwatch.time(check.phase, () => check.run(context, change));
    if (!failure) continue;
    const feedback = redact(failure.feedback);
    await save({ note: `Your work was not accepted. ${feedback}\n\nFix it, and then give your final answer again.` });
    fail(failure.reason, failure.message);
  }
}
