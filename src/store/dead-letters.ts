import type { Job } from '../jobs/job.ts';
import type { JobSpec } from '../jobs/submission.ts';
import type { StoreContext } from './context.ts';
import { specFields } from './drafts.ts';
import { key } from './keys.ts';
import { readPage, readRecord } from './pages.ts';
import { type JobRecord, numberIn, specOf, toJob } from './records.ts';

/** A dead job as it was read. Reviving it does nothing if it has changed since. */
export interface DeadLetter {
  job: Job;
  spec: JobSpec;
  fence: number;
  note: string | undefined;
}

export interface Revival {
  from: 'checkpoint' | 'files' | 'scratch';
  spec: JobSpec;
  message: string | undefined;
}

export interface DeadLetters {
  /** The dead among `ids`, or else all those of the batch, or else all, oldest first. */
  find(filter: { ids?: string[]; batchId?: string }): AsyncGenerator<DeadLetter>;
  revive(letter: DeadLetter, revival: Revival): Promise<boolean>;
}

const toLetter = (record: JobRecord): DeadLetter => ({
  job: toJob(record),
  spec: specOf(record),
  fence: numberIn(record, 'fence'),
  note: record.note,
});

export function createDeadLetters({ run, change }: StoreContext): DeadLetters {
  return {
    async *find({ ids, batchId }) {
      for (const id of ids ?? []) {
        const record = await readRecord<JobRecord>(run, id);
        if (record?.state === 'dead' && (!batchId || record.batch_id === batchId)) yield toLetter(record);
      }
      for (let after = ids ? undefined : 0; after !== undefined; ) {
        const page = await readPage<JobRecord>(run, key('index', batchId ?? 'all', 'dead'), { limit: 250, after });
        yield* page.items.map(toLetter);
        after = page.next;
      }
    },

    async revive({ job, fence, note }, { from, spec, message }) {
      // What it was about to be told concerns its files, so that goes when they do.
      const words = [from !== 'scratch' && note, message].filter(Boolean).join('\n\n');
      const fields = { ...specFields(spec), note: words.toWellFormed() || false };
      return (await change<{ revived?: true }>('jobs/revive', { id: job.id, fence, from, fields })).revived ?? false;
    },
  };
}
