import type { JobError } from '../../jobs/job.ts';
import { AttemptEnded } from '../../jobs/outcome.ts';
import type { JobState } from '../../jobs/states.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { jsonIn, numberIn } from '../records.ts';
import type { LuaList } from '../scripts.ts';
import type { StoredSnapshot } from './jobs.ts';
import { branchDigest } from './new-jobs.ts';
import type { Claim } from './queue.ts';

export interface Branch {
  repo: string;
  base_commit: string;
  branch: string;
}

export interface Landing {
  commit: string;
  files: string[];
  /** The job's result, so that whoever goes on with it need not ask the agent again. */
  text: string;
}

export interface PendingLanding extends Landing {
  jobId: string;
  data: Buffer;
}

/** A job that has work on its branch, as it was read. Acting on it does nothing if it has changed since. */
export interface LandedJob extends Claim {
  key: string | undefined;
  state: JobState;
  failedAttempts: number;
  /** Its landing, and then any mends. */
  commits: string[];
}

/** Why a landed job is held to account, and what its agent is told if it runs again. */
export interface RejectionReason extends Omit<JobError, 'at'> {
  note: string;
}

/** The records that stand in for a fence on git. See lua/jobs/propose-landing.lua. */
export interface Landings {
  /** Whether the job has landed, and what is being pushed to its branch, for any job. */
  status(jobId: string, branch: Branch): Promise<{ landed?: Landing; pending?: PendingLanding }>;
  /** Does nothing if another landing is pending. Like all that take an owner, it throws if that has lost its job. */
  propose(owner: Claim, branch: Branch, landing: Landing, data: Buffer): Promise<void>;
  proposeRevert(
    job: LandedJob,
    branch: Branch,
    revert: { commit: string; data: Buffer; snapshot: StoredSnapshot; rejection: RejectionReason },
    owner?: Claim,
  ): Promise<void>;
  close(branch: Branch, commit: string, landed: boolean): Promise<void>;
  /** The branches whose pending commit has been left for longer than this. */
  neglected(ms: number): Promise<Branch[]>;
  /** See lua/jobs/blame.lua. */
  reject(job: LandedJob, sequel: 'mend' | 'undone' | 'stuck', rejection: RejectionReason, owner?: Claim): Promise<void>;
  /** In the order in which they landed, with a count that goes up whenever one of the batch's jobs ends. */
  ofBatch(batchId: string): Promise<{ jobs: LandedJob[]; changes: number }>;
  /** The job and its dependents, each after those that it depends on. */
  ofLineage(jobId: string): Promise<LandedJob[]>;
  recordFinalVerify(owner: Claim, changes: number, error: Omit<JobError, 'at'> | undefined): Promise<void>;
}

const claimOf = (owner: Claim | undefined): Claim | undefined => owner && { id: owner.id, fence: owner.fence };
const wellFormed = ({ reason, message, note }: RejectionReason): RejectionReason => ({
  reason,
  message: message.toWellFormed(),
  note: note.toWellFormed(),
});

function heed(verdict: string): void {
  if (verdict === 'revoked') throw new AttemptEnded({ kind: 'revoked' });
}

export function createLandings({ redis, run, change }: StoreContext): Landings {
  const about = ({ repo, base_commit, branch }: Branch, landing: Landing): object => ({
    branch: branchDigest({ repo, branch }),
    target: JSON.stringify({ repo, base_commit, branch }),
    commit: landing.commit,
    landing: JSON.stringify(landing),
  });

  async function readLanded(args: object): Promise<{ jobs: LandedJob[]; changes: number }> {
    type Row = Partial<Record<string, string>> & { id: string; state: JobState };
    const { jobs, changes } = await run<{ jobs: LuaList<Row>; changes: number }>('jobs/read-landed', args);
    const toLanded = (row: Row): LandedJob => ({
      id: row.id,
      key: row.key,
      state: row.state,
      fence: numberIn(row, 'fence'),
      failedAttempts: numberIn(row, 'failed_attempts'),
      commits: jsonIn(row, 'commits') ?? [],
    });
    return { jobs: Object.values(jobs).map(toLanded), changes };
  }

  return {
    async status(jobId, branch) {
      // In this order: a landing that closes between the two reads is seen twice, and never missed.
      const [[owner, landing, data], landed] = await Promise.all([
        redis.hmgetBuffer(key('landing', branchDigest(branch)), 'job_id', 'landing', 'data'),
        redis.hget(key('job', jobId), 'landed'),
      ]);
      if (landed) return { landed: JSON.parse(landed) as Landing };
      if (!owner || !landing || !data) return {};
      return { pending: { ...(JSON.parse(landing.toString()) as Landing), jobId: owner.toString(), data } };
    },

    propose: async (owner, branch, landing, data) =>
      heed(await run('jobs/propose-landing', { id: owner.id, owner: claimOf(owner), ...about(branch, landing) }, data)),

    async proposeRevert({ id, fence }, branch, { commit, data, snapshot, rejection }, owner) {
      const args = { id, fence, owner: claimOf(owner), verdict: wellFormed(rejection), snapshot_id: snapshot.id };
      heed(
        await run(
          'jobs/propose-landing',
          { ...args, ...about(branch, { commit, files: [], text: '' }) },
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

    async reject({ id, fence }, sequel, rejection, owner) {
      const args = { id, fence, sequel, verdict: wellFormed(rejection), owner: claimOf(owner) };
      heed((await change<{ verdict: string }>('jobs/blame', args)).verdict);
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
      if (!(await run<boolean>('jobs/record-check', args))) heed('revoked');
    },
  };
}
