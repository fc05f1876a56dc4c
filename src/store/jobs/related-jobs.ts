import type { JobError, JobResult } from '../../jobs/job.ts';
import { AttemptEnded } from '../../jobs/outcome.ts';
import type { JobState } from '../../jobs/states.ts';
import type { StoreContext } from '../context.ts';
import { jsonIn } from '../records.ts';
import type { LuaList } from '../scripts.ts';
import { firstFields, type NewJob } from './new-jobs.ts';
import type { Claim } from './queue.ts';

/** What another job came to. */
export interface JobSummary {
  id: string;
  key?: string;
  stage?: number;
  state: JobState;
  /** A job keeps it while it mends work that has landed. */
  result?: JobResult;
  error?: Omit<JobError, 'at'>;
}

/** What a job can learn of its children, and of the jobs before it in its batch. */
export interface RelatedJobs {
  /** Starts those that do not exist yet, from the parent's last checkpoint. Any past `maxDescendants` are left out. */
  spawn(parent: Claim, children: NewJob[], maxDescendants: number): Promise<Map<string, JobSummary>>;
  byKey(batchId: string, keys: string[]): Promise<JobSummary[]>;
  belowStage(batchId: string, stage: number): Promise<JobSummary[]>;
}

type Row = Partial<Record<string, string>> & { state: JobState };

const toReport = (id: string, row: Row): JobSummary => ({
  id,
  key: row.key,
  stage: Number(row.stage ?? 0),
  state: row.state,
  result: jsonIn(row, 'result'),
  error: jsonIn<JobError[]>(row, 'errors')?.at(-1),
});

const PAGE = 500;

export function createRelatedJobs({ run, change }: StoreContext): RelatedJobs {
  const read = async (args: object): Promise<JobSummary[]> =>
    Object.values(await run<LuaList<Row & { id: string }>>('jobs/read-results', args)).map((row) =>
      toReport(row.id, row),
    );

  return {
    async spawn({ id, fence }, newJobs, maxDescendants) {
      // A child works inside its parent's scope, and under its locks and budget, so it claims none of its own.
      const fields = newJobs.map((draft) => firstFields(draft, { domain: false, claims: false }));
      type Answer = { owned: boolean; children: Record<string, Row> };
      const { owned, children } = await change<Answer>(
        'jobs/spawn',
        { id, fence, max_descendants: maxDescendants },
        ...fields,
      );
      if (!owned) throw new AttemptEnded({ kind: 'revoked' });
      return new Map(Object.entries(children).map(([childId, row]) => [childId, toReport(childId, row)]));
    },

    async byKey(batchId, keys) {
      const all: JobSummary[] = [];
      while (all.length < keys.length)
        all.push(...(await read({ batch_id: batchId, keys: keys.slice(all.length, all.length + PAGE) })));
      return all;
    },

    async belowStage(batchId, stage) {
      const all: JobSummary[] = [];
      for (;;) {
        const page = await read({ batch_id: batchId, below_stage: stage, offset: all.length, limit: PAGE });
        all.push(...page);
        if (page.length < PAGE) return all;
      }
    },
  };
}
