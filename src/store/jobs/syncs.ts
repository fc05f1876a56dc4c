import type { JobError } from '../../jobs/job.ts';
import { AttemptEnded } from '../../jobs/outcome.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import { type Assignment, syncJobId } from '../../jobs/sync.ts';
import type { StoreContext } from '../context.ts';
import { key, STORED_JOB_FIELDS } from '../keys.ts';
import type { StoredSnapshot } from './jobs.ts';
import { initialFields } from './new-jobs.ts';
import type { FencedJobId } from './queue.ts';

export type SyncOutcome = { state: 'done' | 'resolving' } | { state: 'failed'; error: Omit<JobError, 'at'> };

/** Keeps track of merging a batch's base into its branch. Methods with an `owner` throw `AttemptEnded` if it has lost its job. */
export interface Syncs {
  /** Asks for the commit `to` to be merged by a hidden job with this `spec`. Returns false if the batch is cancelled. */
  request(batchId: string, to: string, spec: JobSpec): Promise<boolean>;
  /** Returns the commit that was asked for last. */
  requested(batchId: string): Promise<string | undefined>;
  /** `changes` is the batch's count from when the run began. */
  record(owner: FencedJobId, run: { to: string; changes: number }, outcome: SyncOutcome): Promise<void>;
  /** Sends a landed job back to resolve the conflicts in `snapshot`. It does nothing if the job has changed. */
  assign(
    owner: FencedJobId,
    job: FencedJobId,
    work: { assignment: Assignment; snapshot: StoredSnapshot; note: string },
  ): Promise<void>;
  assignmentOf(jobId: string): Promise<Assignment | undefined>;
}

export function createSyncs({ redis, run, change }: StoreContext): Syncs {
  return {
    async request(id, to, spec) {
      // Like the job that runs `final_verify`, it is no member of the batch.
      const fields = initialFields(
        { id: syncJobId(id), spec },
        { batch_id: id, [STORED_JOB_FIELDS.is_final_verify]: 1 },
      );
      return (await change<{ accepted: boolean }>('jobs/request-sync', { id, to }, fields)).accepted;
    },

    requested: async (id) => (await redis.hget(key('batch', id), 'sync_to')) ?? undefined,

    async record({ id, fence }, began, outcome) {
      if (!(await run<boolean>('jobs/record-sync', { id, fence, ...began, ...outcome })))
        throw new AttemptEnded({ kind: 'revoked' });
    },

    async assign(owner, { id, fence }, { assignment, snapshot, note }) {
      const args = {
        id,
        fence,
        owner: { id: owner.id, fence: owner.fence },
        note: note.toWellFormed(),
        snapshot_id: snapshot.id,
        assignment: JSON.stringify(assignment),
      };
      const { result } = await change<{ result: string }>('jobs/assign-conflicts', args, snapshot.data);
      if (result === 'revoked') throw new AttemptEnded({ kind: 'revoked' });
    },

    async assignmentOf(id) {
      const json = await redis.hget(key('job', id), 'assignment');
      return json ? (JSON.parse(json) as Assignment) : undefined;
    },
  };
}
