import type { RunnerContext } from '../../src/agents/runner.ts';
import type { Phase } from '../../src/jobs/report.ts';
import type { Reason } from '../../src/jobs/states.ts';
import type { Snapshot } from '../../src/workspace/types.ts';

/** What an agent proposes to land. */
export interface ProposedChange {
  /** The agent's final answer. */
  text: string;
  /** The files of the last checkpoint. Undefined if the job has no work of its own. */
  snapshot: Snapshot | undefined;
}

export interface CheckFailure {
  reason: Reason;
  /** The job's error, which the user reads. */
  message: string;
  /** What the agent reads at the start of its next attempt. */
  feedback: string;
}

/**
 * One test of a job's work. To add one, write a file in this folder and list it in `checks.ts`. A new failure reason goes
 * in `RETRYABLE` in src/jobs/states.ts, so that the agent gets the feedback, and in src/jobs/remedies.ts.
 */
export interface Check {
  /** The phase that its time is reported under. */
  phase: Phase;
  /** Returns undefined if the change passes, or if the job does not ask for this check. */
  run(context: RunnerContext, change: ProposedChange): Promise<CheckFailure | undefined>;
}
