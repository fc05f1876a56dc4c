import type { JobError, JobResult } from '../../jobs/job.ts';
import { AttemptEnded } from '../../jobs/outcome.ts';
import type { JobState } from '../../jobs/states.ts';
import type { StoreContext } from '../context.ts';
import { STORED_JOB_FIELDS } from '../keys.ts';
import { jsonIn } from '../records.ts';
import type { LuaList } from '../scripts.ts';
import { createEarlierStages, type EarlierStages } from './earlier-stages.ts';
import { initialFields, type NewJob } from './new-jobs.ts';
import type { FencedJobId } from './queue.ts';

/** Summarises the result of another job. */
export interface JobSummary {
  id: string;
  key?: string;
  stage?: number;
  state: JobState;
  /** A job keeps its result while it reworks what it has landed. */
  result?: JobResult;
  error?: Omit<JobError, 'at'>;
}

/** Lets a job start children and read their results, and read the results of earlier jobs in its batch. */
export interface RelatedJobs {
  /**
   * Creates the children that do not exist yet, with the files of the parent's last checkpoint. Children beyond
   * `maxDescendants` are left out.
   */
  spawn(parent: FencedJobId, children: NewJob[], maxDescendants: number): Promise<Map<string, JobSummary>>;
  byKey(batchId: string, keys: string[]): Promise<JobSummary[]>;
  belowStage(batchId: string, stage: number): Promise<EarlierStages<JobSummary>>;
}

type Row = Partial<Record<string, string>> & { state: JobState };

const toSummary = (id: string, row: Row): JobSummary => ({
  id,
  key: row.key,
  stage: Number(row.stage ?? 0),
  state: row.state,
  result: jsonIn(row, 'result'),
  error: jsonIn<JobError[]>(row, 'errors')?.at(-1),
});

const PAGE_SIZE = 500;

export function createRelatedJobs({ run, change }: StoreContext): RelatedJobs {
  const read = async (args: object): Promise<JobSummary[]> =>
    Object.values(await run<LuaList<Row & { id: string }>>('jobs/read-results', args)).map((row) =>
      toSummary(row.id, row),
    );

  return {
    async spawn({ id, fence }, newJobs, maxDescendants) {
      // A child works within its parent's scope, locks and budget, so it takes no scope locks of its own.
      const fields = newJobs.map((child) =>
        initialFields(child, { [STORED_JOB_FIELDS.branch_digest]: false, [STORED_JOB_FIELDS.scope_locks]: false }),
      );
      type Reply = { owned: boolean; children: Record<string, Row> };
      const { owned, children } = await change<Reply>(
        'jobs/spawn-children',
        { id, fence, max_descendants: maxDescendants },
        ...fields,
      );
      if (!owned) throw new AttemptEnded({ kind: 'revoked' });
      return new Map(Object.entries(children).map(([childId, row]) => [childId, toSummary(childId, row)]));
    },

    async byKey(batchId, keys) {
      const all: JobSummary[] = [];
      while (all.length < keys.length)
        all.push(...(await read({ batch_id: batchId, keys: keys.slice(all.length, all.length + PAGE_SIZE) })));
      return all;
    },

    belowStage: createEarlierStages(run, read),
  };
}
