import { runJobCommand } from '../src/agents/job-command.ts';
import { closeWorkspace, setUpWorkspace } from '../src/agents/setup.ts';
import { waitForSubmodules } from '../src/agents/submodule-outage.ts';
import { truncateError } from '../src/jobs/error-line.ts';
import type { JobResult } from '../src/jobs/job.ts';
import { LIMITS } from '../src/jobs/limits.ts';
import { AttemptEnded, DISK_FULL } from '../src/jobs/outcome.ts';
import { hasAttemptsLeft } from '../src/jobs/transition.ts';
import type { Shell } from '../src/sandbox/types.ts';
import type { Attempt } from '../src/store/jobs/attempts.ts';
import type { LandedJob, RejectionReason } from '../src/store/jobs/landings.ts';
import { jobLabel, revert } from '../src/workspace/reverter.ts';
import { targetOf } from '../src/workspace/target.ts';
import type { Target, Workspace } from '../src/workspace/types.ts';
import type { WorkerServices } from './context.ts';
import { tipsBeforeSyncs } from './sync/base-fault.ts';

/** The attempt of a batch's hidden `final_verify` job. Its finding is recorded on the batch, so its own result is empty. */
export async function runFinalVerify(
  services: WorkerServices,
  attempt: Attempt,
  signal: AbortSignal,
): Promise<JobResult> {
  const target = targetOf(attempt.spec);
  if (target && attempt.batchId) await new FinalVerify(services, attempt, target, signal).run(attempt.batchId);
  return { text: '', commit: null, files: [] };
}

/**
 * Runs a batch's `final_verify` on the merged branch. If the command fails, this finds the job that broke it, and
 * sends that job back for rework or reverts it. The store queues this again whenever the batch's jobs have changed and
 * none is left to run.
 */
class FinalVerify {
  readonly #context: WorkerServices;
  readonly #attempt: Attempt;
  readonly #target: Target;
  readonly #signal: AbortSignal;
  /** The branch's tip in this round. Every trial starts from it, even if something is pushed meanwhile. */
  #tip: string | undefined;

  constructor(context: WorkerServices, attempt: Attempt, target: Target, signal: AbortSignal) {
    this.#context = context;
    this.#attempt = attempt;
    this.#target = target;
    this.#signal = signal;
  }

  async run(batchId: string): Promise<void> {
    const { landings, branches, branchChecker } = this.#context;
    const record = async (changes: number, message?: string): Promise<void> =>
      landings.recordFinalVerify(
        this.#attempt,
        changes,
        message ? { reason: 'verify_failed', message: asJobError(message) } : undefined,
      );

    for (;;) {
      this.#signal.throwIfAborted();
      await branches.serialize(this.#target, () => branches.pushPending(this.#target));
      // On a branch that has lost work, the command could fail and the wrong job be blamed.
      await branchChecker.restore(batchId, this.#target);
      const { jobs, changes } = await landings.ofBatch(batchId);
      this.#tip = undefined;
      const failure = await this.#runTrial([]);
      if (!failure) return record(changes);

      const before = jobs.length > 0 ? await this.#runTrial(jobs) : failure;
      if (before)
        return record(
          changes,
          `final_verify already failed on the base, before any job landed, so no job is blamed. ${failure}`,
        );

      const [culprit, culpritFailure] = await this.#findCulprit(jobs, failure);
      if (await this.#passedBeforeSync(culprit))
        return record(
          changes,
          'final_verify passed before the base was merged, so no job is blamed. ' +
            `The base's new commits do not work with the changes of ${jobLabel(culprit)}. Add a job that adapts them. ${culpritFailure}`,
        );

      const rejection = rejectionFor(culpritFailure);
      if (await this.#mayRework(culprit)) return landings.reject(culprit, 'rework', rejection, this.#attempt);

      const reverted = await revert(this.#context, {
        jobId: culprit.id,
        rejection,
        cascade: true,
        owner: this.#attempt,
      });
      if (reverted.kind === 'conflict') {
        const message = `${jobLabel(culprit)} breaks final_verify and is still on the branch, as later work builds on its changes to ${reverted.files.join(', ')}. ${culpritFailure}`;
        await landings.reject(culprit, 'stuck', { ...rejection, message: asJobError(message) }, this.#attempt);
        return record(changes + 1, message);
      }
    }
  }

  /**
   * Finds the job at fault, given that the command passes with none of `jobs` and fails with all. A job may break the
   * build for its dependents to repair, so it is not blamed if the command passes once they have landed.
   */
  async #findCulprit(jobs: LandedJob[], failureWithAll: string): Promise<[LandedJob, string]> {
    const [suspect, failure] = await this.#bisect(jobs, failureWithAll);
    const lineage = new Set((await this.#context.landings.ofLineage(suspect.id)).map(({ id }) => id));
    const later = jobs.slice(jobs.findLastIndex(({ id }) => id === suspect.id || lineage.has(id)) + 1);
    const isCleared = lineage.size > 1 && later.length > 0 && !(await this.#runTrial(later));
    return isCleared ? this.#findCulprit(later, failureWithAll) : [suspect, failure];
  }

  /** Whether the command passes on the branch as it was with the job's work, before a sync brought in more of the base. */
  async #passedBeforeSync(job: LandedJob): Promise<boolean> {
    for (const tip of await tipsBeforeSyncs(this.#context.workspaces, this.#target, this.#tip ?? '', job)) {
      this.#tip = tip;
      if (!(await this.#runTrial([]))) return true;
    }
    return false;
  }

  /** Finds a job whose work turns the command from passing to failing. */
  async #bisect(jobs: LandedJob[], failureWithAll: string): Promise<[LandedJob, string]> {
    let [passes, fails, failure] = [0, jobs.length, failureWithAll];
    while (fails - passes > 1) {
      const kept = Math.floor((passes + fails) / 2);
      const found = await this.#runTrial(jobs.slice(kept));
      if (found) [fails, failure] = [kept, found];
      else passes = kept;
    }
    return [jobs[fails - 1] as LandedJob, failure];
  }

  /** Returns the command's failure, if any. A failure on a full disk ends the attempt instead, so that no job is blamed. */
  async #runTrial(without: LandedJob[]): Promise<string | undefined> {
    const failure = await this.#runWithout(without);
    if (failure && (await this.#context.isDiskFull())) throw new AttemptEnded(DISK_FULL);
    return failure;
  }

  /**
   * Runs the command on the branch as it would be without some jobs. Checking out old commits would not work:
   * every commit after a bug still has that bug, even if the job has since fixed it or been reverted.
   */
  async #runWithout(without: LandedJob[]): Promise<string | undefined> {
    const { workspaces, shells, redact } = this.#context;
    const { spec } = this.#attempt;
    const commits = without.flatMap((job) => job.commits);
    const open = async (): Promise<Workspace> => {
      const { workspace, tip } = await workspaces.openWithout(this.#target, commits, this.#tip, this.#signal);
      this.#tip = tip;
      return workspace;
    };
    const workspace = await open();
    let shell: Shell | undefined;
    try {
      await waitForSubmodules(workspace, spec.repo);
      shell = await shells.open(workspace, spec.env ?? {});
      const failure =
        (await setUpWorkspace(this.#context, { spec, workspace, shell, openClean: open, signal: this.#signal })) ??
        (await runJobCommand(spec, 'verify', shell, this.#signal)).failure;
      return failure && redact(failure);
    } finally {
      await closeWorkspace(this.#context, { workspace, shell });
    }
  }

  async #mayRework({ id, state, failedAttempts }: LandedJob): Promise<boolean> {
    const job = await this.#context.jobs.get(id);
    return state === 'succeeded' && job !== undefined && hasAttemptsLeft({ ...job, failed_attempts: failedAttempts });
  }
}

const asJobError = (message: string): string => truncateError(message, LIMITS.errorLength);

const rejectionFor = (failure: string): RejectionReason => ({
  reason: 'verify_failed',
  message: asJobError(`The batch's final_verify fails with this job's work, and passes without it. ${failure}`),
  note:
    `Your work was merged with that of other jobs, and it breaks the check on the merged result. ${failure}\n\n` +
    'Your workspace now holds the merged result. Fix it, and then give your final answer again.',
});
