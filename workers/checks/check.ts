import type { RunnerContext } from '../../src/agents/runner.ts';
import type { JobResult } from '../../src/jobs/job.ts';
import type { Phase } from '../../src/jobs/report.ts';
import type { Reason } from '../../src/jobs/states.ts';
import type { ProposedChange } from './proposed-change.ts';

export interface CheckFailure {
  reason: Reason;
  /** The job's error, which the user reads. */
  message: string;
  /** What the agent reads at the start of its next attempt. Undefined if the check could not judge the work. */
  feedback: string | undefined;
}

export interface CheckPass {
  /** The fields that the check adds to the job's result. */
  adds: Pick<JobResult, 'data' | 'review' | 'verify_output'>;
}

/**
 * One test of a job's work. To add one, write a file in this folder and list it in `checks.ts`. A new failure reason goes
 * in `RETRYABLE` in src/jobs/states.ts, so that the agent gets the feedback, and in src/jobs/remedies.ts.
 */
export interface Check {
  /** The phase that its time is reported under. A check without one times its own steps. */
  phase?: Phase;
  /** Returns undefined if the change passes with nothing to add, or if the job does not ask for this check. */
  run(context: RunnerContext, change: ProposedChange): Promise<CheckFailure | CheckPass | undefined>;
}
