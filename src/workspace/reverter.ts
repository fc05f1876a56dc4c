import { setTimeout as sleep } from 'node:timers/promises';
import type { Jobs } from '../store/jobs/jobs.ts';
import type { LandedJob, Landings, RejectionReason } from '../store/jobs/landings.ts';
import type { FencedJobId } from '../store/jobs/queue.ts';
import type { Branches } from './branches.ts';
import { targetOf } from './target.ts';
import type { Target, Workspaces } from './types.ts';

export type RevertResult =
  | { kind: 'done' }
  | { kind: 'has_dependents'; dependents: LandedJob[] }
  /** Later commits depend on the changes to these files, and Sluice never drops work to resolve a conflict. */
  | { kind: 'conflict'; files: string[] }
  /** The job or a dependent is landing, or the branch keeps moving. */
  | { kind: 'busy' };

export interface RevertRequest {
  jobId: string;
  rejection: RejectionReason;
  /** Also revert the job's landed dependents. */
  cascade: boolean;
  /** The attempt that requests the revert. Absent if a user does. */
  owner?: FencedJobId;
}

export interface ReverterContext {
  landings: Landings;
  workspaces: Workspaces;
  branches: Branches;
  jobs: Jobs;
}

const MAX_STALLED_TRIES = 20;

export const jobLabel = ({ id, key }: { id: string; key?: string | null }): string => (key ? `"${key}" (${id})` : id);

/**
 * Reverts a job with a new commit, after reverting its dependents. Each commit is recorded atomically with its job's
 * move to `dead`, so a crash never leaves a job on the branch without its dependencies.
 */
export async function revert(context: ReverterContext, request: RevertRequest): Promise<RevertResult> {
  const { landings, workspaces } = context;
  let remaining = Infinity;
  for (let stalledTries = 0; stalledTries < MAX_STALLED_TRIES; ) {
    const lineage = await landings.ofLineage(request.jobId);
    const [job, ...dependents] = lineage;
    const target = job?.id === request.jobId && (await branchOf(context, job.id));
    if (!job || !target) return { kind: 'done' };
    if (dependents.length > 0 && !request.cascade) return { kind: 'has_dependents', dependents };

    if (remaining === Infinity && dependents.length > 0) {
      const files = await workspaces.revertConflicts(
        target,
        lineage.flatMap(({ commits }) => commits),
      );
      if (files.length > 0) return { kind: 'conflict', files };
    }
    if (lineage.length >= remaining) await sleep(100 * ++stalledTries);
    remaining = lineage.length;

    const last = dependents.at(-1);
    const files = await (last
      ? revertOne(context, last, rejectionForDependent(job), request.owner)
      : revertOne(context, job, request.rejection, request.owner));
    if (files) return { kind: 'conflict', files };
  }
  return { kind: 'busy' };
}

/** Returns the conflicting files, if any. Otherwise the job's record shows whether the revert succeeded. */
async function revertOne(
  context: ReverterContext,
  job: LandedJob,
  rejection: RejectionReason,
  owner?: FencedJobId,
): Promise<string[] | undefined> {
  const { landings, workspaces, branches } = context;
  const target = await branchOf(context, job.id);
  if (!target) return undefined;
  return branches.serialize(target, async () => {
    await branches.pushPending(target);
    const note = { jobId: job.id, subject: `Revert ${job.key ?? job.id}`, body: rejection.message };
    const prepared = await workspaces.prepareRevert(target, job.commits, note);
    if (prepared.kind === 'conflict') return prepared.files;
    if (prepared.kind === 'empty') await landings.reject(job, 'undone', rejection, owner);
    else
      await landings.proposeRevert(
        job,
        target,
        { ...prepared.proposal, snapshot: prepared.snapshot, rejection },
        owner,
      );
    await branches.pushPending(target, { throwIfRefused: job.id });
    return undefined;
  });
}

/** The jobs of one batch need not share a branch. */
async function branchOf({ jobs }: ReverterContext, jobId: string): Promise<Target | undefined> {
  return targetOf((await jobs.get(jobId)) ?? {});
}

const rejectionForDependent = (cause: LandedJob): RejectionReason => ({
  reason: 'reverted',
  message: `The job was reverted along with ${jobLabel(cause)}, which it depends on.`,
  note: 'Your work was reverted along with a job that it depends on. Check that your changes are still correct, and give your final answer again.',
});
