import type { Job } from '../jobs/job.ts';
import { REASONS, type Reason } from '../jobs/states.ts';
import type { JobSpec } from '../jobs/submission.ts';
import type { StoreContext } from './context.ts';
import { specFields } from './drafts.ts';
import type { Ruling } from './jobs.ts';
import { key } from './keys.ts';
import { type Page, type PageRequest, readPage, readRecord } from './pages.ts';
import { type JobRecord, numberIn, specOf, toJob } from './records.ts';

/** A dead job as it was read. Reviving it does nothing if it has changed since. */
export interface DeadLetter {
  job: Job;
  spec: JobSpec;
  fence: number;
  note: string | undefined;
  /** Its place in the order of deaths, if it was listed. */
  position: number;
}

export interface Revival {
  from: 'checkpoint' | 'files' | 'scratch';
  spec: JobSpec;
  message: string | undefined;
}

/** The run of a schedule under which a job is revived, and the bounds of that run. */
export interface Window {
  schedule: string;
  ran_at: number;
  max_concurrent?: number;
  limit?: number;
}

export interface DeadLetters {
  /** In order of death. */
  list(filter: { batchId?: string; reason?: Reason }, page: PageRequest): Promise<Page<DeadLetter>>;
  countByReason(batchId?: string): Promise<Partial<Record<Reason, number>>>;
  /** The dead among `ids`, or else all those of the batch, or else all. `after` is a letter's `position`. */
  find(filter: { ids?: string[]; batchId?: string; after?: number }): AsyncGenerator<DeadLetter>;
  /** `full` says that the window is closed, or has no room for now. */
  revive(letter: DeadLetter, revival: Revival, window?: Window): Promise<{ revived?: true; full?: true }>;
  drop(id: string): Promise<Ruling>;
}

const toLetter = (record: JobRecord): DeadLetter => ({
  job: toJob(record),
  spec: specOf(record),
  fence: numberIn(record, 'fence'),
  note: record.note,
  position: numberIn(record, 'position'),
});

export function createDeadLetters({ run, change }: StoreContext): DeadLetters {
  const list: DeadLetters['list'] = async ({ batchId = 'all', reason = 'all' }, page) => {
    const { items, next } = await readPage<JobRecord>(run, key('letters', batchId, reason), page);
    return { items: items.map(toLetter), next };
  };

  return {
    list,
    countByReason: (owner = 'all') => run('jobs/count-letters', { owner, reasons: REASONS }),

    async *find({ ids, batchId, after: start = 0 }) {
      for (const id of ids ?? []) {
        const record = await readRecord<JobRecord>(run, id);
        if (record?.letter && (!batchId || record.batch_id === batchId)) yield toLetter(record);
      }
      for (let after = ids ? undefined : start; after !== undefined; ) {
        const page = await list({ batchId }, { limit: 100, after });
        yield* page.items;
        after = page.next;
      }
    },

    revive({ job, fence, note }, { from, spec, message }, window) {
      // What it was about to be told concerns its files, so that goes when they do.
      const words = [from !== 'scratch' && note, message].filter(Boolean).join('\n\n');
      const fields = { ...specFields(spec), note: words.toWellFormed() || false };
      return change('jobs/revive', { id: job.id, fence, from, fields, window });
    },

    drop: async (id) => (await change<{ verdict: Ruling }>('jobs/drop-letter', { id })).verdict,
  };
}
