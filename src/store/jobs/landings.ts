import type { JobError, JobResult } from '../../jobs/job.ts';
import { AttemptEnded } from '../../jobs/outcome.ts';
import type { JobState } from '../../jobs/states.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { jsonIn, numberIn } from '../records.ts';
import type { LuaList } from '../scripts.ts';
import type { StoredSnapshot } from './jobs.ts';
import { branchDigest } from './new-jobs.ts';
import type { FencedJobId } from './queue.ts';

export interface Branch {
  repo: string;
  base_commit: string;
  branch: string;
}

/** A commit with its job's whole result, so that a worker that resumes the job need not ask the agent again. */
export interface Landing extends JobResult {
  commit: string;
}

export interface PendingLanding extends Pick<Landing, 'commit' | 'files'> {
  jobId: string;
  data: Buffer;
}

/** This is a job with work on its branch, as it was read. Acting on it does nothing if the job has changed since. */
export interface LandedJob extends FencedJobId {
  key: string | undefined;
  state: JobState;
  failedAttempts: number;
  /** Lists the job's first commit, and then those of any rework. */
  commits: string[];
}

/** Says why a landed job is rejected. `note` is what its agent is told if it runs again. */
export interface RejectionReason extends Omit<JobError, 'at'> {
  note: string;
}

/**
 * Records commits before they are pushed, because git cannot check a fence. See lua/jobs/propose-landing.lua. Every
 * method that takes an `owner` throws `AttemptEnded` if that attempt has lost its job.
 */
export interface Landings {
  /** Returns the job's landing if it has landed, or else any job's commit that is being pushed to the branch. */
  status(jobId: string, branch: Branch): Promise<{ landed?: Landing; pending?: PendingLanding }>;
  /** Records a commit that is about to be pushed. It does nothing if another landing is pending on the branch. */
  propose(owner: FencedJobId, branch: Branch, landing: Landing, data: Buffer): Promise<void>;
  proposeRevert(
    job: LandedJob,
    branch: Branch,
    revert: { commit: string; data: Buffer; snapshot: StoredSnapshot; rejection: RejectionReason },
    owner?: FencedJobId,
  ): Promise<void>;
  close(branch: Branch, commit: string, landed: boolean): Promise<void>;
  /** Returns the branches whose pending commit is older than `ms`. */
  neglected(ms: number): Promise<Branch[]>;
  /** Records a failure on a landed job without a new commit. lua/jobs/reject-landed.lua explains each action. */
  reject(
    job: FencedJobId,
    action: 'rework' | 'undone' | 'stuck',
    rejection: RejectionReason,
    owner?: FencedJobId,
  ): Promise<void>;
  /** Requeues a succeeded job with a note that quotes a person's message, and returns whether it could. */
  sendBack(jobId: string, message: string, note: string): Promise<boolean>;
  /**
   * Returns the batch's landed jobs in the order of their landing. `changes` goes up whenever one of the batch's jobs
   * ends.
   */
  ofBatch(batchId: string): Promise<{ jobs: LandedJob[]; changes: number }>;
  /** Returns the landed jobs among this job and its dependents, each after its own dependencies. */
  ofLineage(jobId: string): Promise<LandedJob[]>;
  recordFinalVerify(owner: FencedJobId, changes: number, error: Omit<JobError, 'at'> | undefined): Promise<void>;
}

const claimOf = (owner: FencedJobId | undefined): FencedJobId | undefined =>
  owner && { id: owner.id, fence: owner.fence };
const wellFormed = ({ reason, message, note }: RejectionReason): RejectionReason => ({
  reason,
  message: message.toWellFormed(),
  note: note.toWellFormed(),
});

function throwIfRevoked(result: string): void {
  if (result === 'revoked') throw new AttemptEnded({ kind: 'revoked' });
}

export function createLandings({ redis, run, change }: StoreContext): Landings {
  const landingArgs = ({ repo, base_commit, branch }: Branch, landing: Landing): object => ({
    branch: branchDigest({ repo, branch }),
    target: JSON.stringify({ repo, base_commit, branch }),
    commit: landing.commit,
    landing: JSON.stringify(landing),
  });

  async function readLanded(args: object): Promise<{ jobs: LandedJob[]; changes: number }> {
    type Row = Partial<Record<string, string>> & { id: string; state: JobState };
    const { jobs, changes } = await run<{ jobs: LuaList<Row>; changes: number }>('jobs/read-landed', args);
    const toLandedJob = (row: Row): LandedJob => ({
      id: row.id,
      key: row.key,
      state: row.state,
      fence: numberIn(row, 'fence'),
      failedAttempts: numberIn(row, 'failed_attempts'),
      commits: jsonIn(row, 'commits') ?? [],
    });
    return { jobs: Object.values(jobs).map(toLandedJob), changes };
  }

  return {
    async status(jobId, branch) {
      // The order matters: a landing that closes between these two reads is seen twice, and so is never missed.
      const [[owner, landing, data], landed] = await Promise.all([
        redis.hmgetBuffer(key('landing', branchDigest(branch)), 'job_id', 'landing', 'data'),
        redis.hget(key('job', jobId), 'landed'),
      ]);
      if (landed) return { landed: JSON.parse(landed) as Landing };
      if (!owner || !landing || !data) return {};
      return { pending: { ...(JSON.parse(landing.toString()) as Landing), jobId: owner.toString(), data } };
    },

    propose: async (owner, branch, landing, data) =>
      throwIfRevoked(
        await run(
          'jobs/propose-landing',
          { id: owner.id, owner: claimOf(owner), ...landingArgs(branch, landing) },
          data,
        ),
      ),

    async proposeRevert({ id, fence }, branch, { commit, data, snapshot, rejection }, owner) {
      const args = { id, fence, owner: claimOf(owner), rejection: wellFormed(rejection), snapshot_id: snapshot.id };
      throwIfRevoked(
        await run(
          'jobs/propose-landing',
          { ...args, ...landingArgs(branch, { commit, files: [], text: '' }) },
          data,
          snapshot.data,
        ),
      );
    },

    close: (branch, commit, landed) => change('jobs/close-landing', { branch: branchDigest(branch), commit, landed }),

    async neglected(ms) {
      const [[seconds], entries] = await Promise.all([redis.time(), redis.hvals(key('landings'))]);
      return entries
        .map((json) => JSON.parse(json) as { at: number; target: string })
        .filter(({ at }) => at < Number(seconds) * 1000 - ms)
        .map(({ target }) => JSON.parse(target) as Branch);
    },

    async reject({ id, fence }, action, rejection, owner) {
      const args = { id, fence, action, rejection: wellFormed(rejection), owner: claimOf(owner) };
      throwIfRevoked((await change<{ result: string }>('jobs/reject-landed', args)).result);
    },

    async sendBack(id, message, note) {
      const args = { id, message: message.toWellFormed(), note: note.toWellFormed() };
      return (await change<{ queued: boolean }>('jobs/send-back', args)).queued;
    },

    ofBatch: (batchId) => readLanded({ batch_id: batchId }),
    ofLineage: async (jobId) => (await readLanded({ job_id: jobId })).jobs,

    async recordFinalVerify({ id, fence }, changes, error) {
      const args = {
        id,
        fence,
        changes,
        error: error && { reason: error.reason, message: error.message.toWellFormed() },
      };
      if (!(await run<boolean>('jobs/record-final-verify', args))) throwIfRevoked('revoked');
    },
  };
}
