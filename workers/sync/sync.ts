import { truncateError } from '../../src/jobs/error-line.ts';
import type { JobResult } from '../../src/jobs/job.ts';
import { LIMITS } from '../../src/jobs/limits.ts';
import type { Reason } from '../../src/jobs/states.ts';
import { formatPaths } from '../../src/jobs/text.ts';
import type { Attempt } from '../../src/store/jobs/attempts.ts';
import type { LandedJob } from '../../src/store/jobs/landings.ts';
import type { SyncOutcome } from '../../src/store/jobs/syncs.ts';
import { PushInDoubt, PushRefused } from '../../src/workspace/branches.ts';
import { GitError, isUnreachable } from '../../src/workspace/errors.ts';
import { encode } from '../../src/workspace/format.ts';
import { merge } from '../../src/workspace/landing/merge.ts';
import { classifyFailure } from '../../src/workspace/landing/push.ts';
import { deleteSideBranch, sideBranchOf } from '../../src/workspace/landing/side-branch.ts';
import { type Adaptation, syncMessage } from '../../src/workspace/landing/sync-merges.ts';
import { jobLabel } from '../../src/workspace/reverter.ts';
import { targetOf } from '../../src/workspace/target.ts';
import type { Target } from '../../src/workspace/types.ts';
import type { MirroredWorkArea } from '../../src/workspace/work-areas.ts';
import { isInHistory } from '../branch-check/missing-commits.ts';
import type { WorkerServices } from '../context.ts';
import { type JobConflict, type MergePlan, planMerge } from './plan-merge.ts';
import { adaptationsAmong, prepareResolution, readResolution } from './resolution.ts';

/** The attempt of a batch's hidden sync job. Its outcome is recorded on the batch, so its own result is empty. */
export async function runSync(services: WorkerServices, attempt: Attempt, signal: AbortSignal): Promise<JobResult> {
  const { batchId, spec } = attempt;
  const target = targetOf(spec);
  const to = batchId && (await services.syncs.requested(batchId));
  if (target && to) {
    // On a branch that has lost work, the merge would miss the conflicts with that work.
    await services.branchChecker.restore(batchId, target);
    await services.workspaces.withMirrored(target, (area) =>
      new SyncRun(services, attempt, { area, target, to, signal }).run(batchId),
    );
  }
  return { text: '', commit: null, files: [] };
}

interface SyncRunOptions {
  area: MirroredWorkArea;
  target: Target;
  /** The commit of the base to merge. */
  to: string;
  signal: AbortSignal;
}

/** A merge's tree with one or more resolutions in it. */
interface Resolved {
  tree: string;
  adaptations: Adaptation[];
}

/**
 * Merges the base into a batch's branch. If they conflict, this leaves the branch as it is and sends jobs back to resolve
 * that, and the store queues it again when they have ended. Each run starts from what git and the jobs hold, so one that
 * follows a crash needs nothing from the last.
 */
class SyncRun {
  readonly #services: WorkerServices;
  readonly #attempt: Attempt;
  readonly #options: SyncRunOptions;
  readonly #sideBranch: string;

  constructor(services: WorkerServices, attempt: Attempt, options: SyncRunOptions) {
    this.#services = services;
    this.#attempt = attempt;
    this.#options = options;
    this.#sideBranch = sideBranchOf(attempt.id);
  }

  async run(batchId: string): Promise<void> {
    const { landings, branches, syncs } = this.#services;
    const { target, to, signal } = this.#options;
    for (;;) {
      signal.throwIfAborted();
      const { jobs, changes } = await landings.ofBatch(batchId);
      const outcome = await branches
        .serialize(target, () => this.#advance(jobs))
        .catch((error: unknown) => {
          const isLasting = error instanceof PushRefused || (error instanceof GitError && !isUnreachable(error));
          if (!isLasting) throw error;
          return this.#failure('landing_failed', error.message);
        });
      if (outcome) return syncs.record(this.#attempt, { to, changes }, outcome);
    }
  }

  /** Returns undefined after it has proposed the merge, which the next call pushes. */
  async #advance(jobs: LandedJob[]): Promise<SyncOutcome | undefined> {
    const { area, target, to, signal } = this.#options;
    const { objects, mirror } = area;
    await this.#services.branches.pushPending(target, { throwIfRefused: this.#attempt.id });
    const tip = (await mirror.remote.tip(target.branch, signal)) ?? target.base_commit;
    for (const commit of [tip, to]) await mirror.fetch(commit, signal);
    if (await isInHistory(objects, tip, [to])) {
      await deleteSideBranch(area, this.#attempt.id);
      return { state: 'done' };
    }

    const plan = await planMerge(objects, tip, to, jobs);
    if (plan.unassigned.length > 0) {
      return this.#failure(
        'merge_conflict',
        `The base conflicts with changes that no job of the batch made, in: ${formatPaths(plan.unassigned)}. ` +
          `Merge ${to} into ${target.branch} yourself, and sync again.`,
      );
    }
    const { resolved, open } = await this.#applyResolutions(plan);
    if (open.length > 0) return this.#assign(plan, tip, open);
    await this.#propose(resolved, tip, plan.conflicts);
    return undefined;
  }

  /** Adds the jobs' resolutions to the plan's tree, and returns the conflicts that have none. */
  async #applyResolutions({ tree, conflicts }: MergePlan): Promise<{ resolved: Resolved; open: JobConflict[] }> {
    const open: JobConflict[] = [];
    let resolved: Resolved = { tree, adaptations: [] };
    for (const conflict of conflicts) {
      const next = await this.#withResolution(resolved, conflict);
      if (next) resolved = next;
      else open.push(conflict);
    }
    return { resolved, open };
  }

  /** A resolution is still good after the branch or the base has moved, unless that changed what it resolved. */
  async #withResolution({ tree, adaptations }: Resolved, conflict: JobConflict): Promise<Resolved | undefined> {
    const { job, digest } = conflict;
    const { area } = this.#options;
    const { objects, converter } = area;
    const assignment = job.state === 'succeeded' ? await this.#services.syncs.assignmentOf(job.id) : undefined;
    const snapshot = assignment?.digest === digest && (await this.#services.jobs.snapshot(job.id));
    if (!snapshot) return undefined;
    const work = await readResolution(area, snapshot);
    if (work.unstorable) throw new GitError(work.unstorable.message);
    if (work.start !== assignment?.start || work.unresolved.length > 0) return undefined;
    const merged = await merge(objects, work.start, work.tree, await objects.tempCommit(tree));
    if (merged.conflicts.length > 0) return undefined;
    const changes = await objects.changes(work.start, work.tree);
    await converter.upload(changes, work.filters);
    return { tree: merged.tree, adaptations: [...adaptations, ...adaptationsAmong(changes, conflict)] };
  }

  /** Sends back the jobs that can resolve their conflicts. One that is already queued or running is waited for. */
  async #assign({ tree, mergeBase }: MergePlan, tip: string, open: JobConflict[]): Promise<SyncOutcome> {
    const { area, target } = this.#options;
    let start: string | undefined;
    for (const conflict of open.filter(({ job }) => job.state === 'succeeded')) {
      start ??= await this.#pushSideBranch(tree, tip);
      const prepared = await prepareResolution(area, { branch: target.branch, mergeBase, start }, conflict);
      const assignment = { start, digest: conflict.digest };
      await this.#services.syncs.assign(this.#attempt, conflict.job, { ...prepared, assignment });
    }
    const stuck = open.filter(({ job }) => job.state === 'dead' || job.state === 'skipped');
    if (stuck.length < open.length) return { state: 'resolving' };
    return this.#failure(
      'merge_conflict',
      'These jobs have not resolved their conflicts with it. Retry or revert them, and the sync goes on:\n' +
        stuck.map(({ job, files }) => `${jobLabel(job)}: ${formatPaths(files)}`).join('\n'),
    );
  }

  async #propose({ tree, adaptations }: Resolved, tip: string, conflicts: JobConflict[]): Promise<void> {
    const { area, target, to } = this.#options;
    const { base = 'HEAD' } = this.#attempt.spec;
    const subject = `Merge ${base === 'HEAD' ? 'the base' : base} into ${target.branch}`;
    const resolvers = conflicts.map(({ job }) => job.id);
    const commit = await area.objects.commit(
      tree,
      [tip, to],
      syncMessage(subject, { merged: to, resolvers, adaptations }),
    );
    const pack = await area.objects.pack([{ id: commit }], [tip, to]);
    if (!pack) throw new GitError('The merge is too large to push.');
    const data = encode('proposal', { parent: tip, merged: to }, pack);
    await this.#services.landings.propose(this.#attempt, target, { text: '', commit, files: [] }, data);
  }

  /** The branch's previous commit becomes a parent, because saved resolutions start from it. */
  async #pushSideBranch(tree: string, tip: string): Promise<string> {
    const { area, to } = this.#options;
    const { objects, mirror } = area;
    const previous = await mirror.tip(this.#sideBranch);
    const parents = [tip, to, ...(previous ? [previous] : [])];
    const commit = await objects.commit(tree, parents, 'Merge the base, apart from the conflicts\n');
    const pushed = await mirror.remote.push(objects.dir, this.#sideBranch, previous, commit);
    if (pushed.code === 0) return commit;
    const { kind, message } = classifyFailure(pushed);
    const failure = `Could not push ${this.#sideBranch}, on which agents resolve the conflicts. ${message}`;
    throw kind === 'refused' ? new PushRefused(failure) : new PushInDoubt(failure);
  }

  #failure(reason: Reason, cause: string): SyncOutcome {
    const message = this.#services.redact(`The base was not merged. ${cause}`);
    return { state: 'failed', error: { reason, message: truncateError(message, LIMITS.errorLength).toWellFormed() } };
  }
}
