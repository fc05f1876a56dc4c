import type { Job } from '../../jobs/job.ts';
import { REASONS, type Reason } from '../../jobs/states.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { type Page, type PageRequest, readPage, readRecord } from '../pages.ts';
import { type JobRecord, numberIn, specOf, toJob } from '../records.ts';
import type { ActionResult } from './jobs.ts';
import { specFields } from './new-jobs.ts';

/** A dead job as it was read. Reviving it does nothing if it has changed since. */
export interface DeadLetter {
  job: Job;
  spec: JobSpec;
  reason: Reason;
  fence: number;
  note: string | undefined;
  /** Its place in the order of deaths. */
  position: number;
}

export interface DeadJobRetry {
  from: 'checkpoint' | 'files' | 'scratch';
  spec: JobSpec;
  message: string | undefined;
}

/** The run of a schedule under which a job is revived, and the bounds of that run. */
export interface Window {
  schedule: string;
  version: number;
  ran_at: number;
  max_concurrent?: number;
  limit?: number;
}

export interface DeadLetters {
  /** In order of death. */
  list(filter: { batchId?: string; reason?: Reason }, page: PageRequest): Promise<Page<DeadLetter>>;
  countByReason(batchId?: string): Promise<Partial<Record<Reason, number>>>;
  /** The dead among `ids`, or else all those of the batch, or else all, in order of death. `after` is a letter's `position`. */
  find(filter: { ids?: string[]; batchId?: string; after?: number }): AsyncGenerator<DeadLetter>;
  /** `full` says that the window is closed, or has no room for now. */
  retry(letter: DeadLetter, revival: DeadJobRetry, window?: Window): Promise<{ revived?: true; full?: true }>;
  drop(id: string): Promise<ActionResult>;
}

const toLetter = (record: JobRecord): DeadLetter => ({
  job: toJob(record),
  spec: specOf(record),
  reason: record.letter as Reason,
  fence: numberIn(record, 'fence'),
  note: record.note,
  position: numberIn(record, 'position'),
});

export function createDeadLetters({ redis, run, change }: StoreContext): DeadLetters {
  const list: DeadLetters['list'] = async ({ batchId = 'all', reason = 'all' }, page) => {
    const { items, next } = await readPage<JobRecord>(run, key('letters', batchId, reason), page);
    return { items: items.map(toLetter), next };
  };

  async function* named(ids: string[], batchId = 'all', after = 0): AsyncGenerator<DeadLetter> {
    const positions = ids.length > 0 ? await redis.zmscore(key('letters', batchId, 'all'), ids) : [];
    const dead = ids
      .map((id, i) => ({ id, position: Number(positions[i]) }))
      .filter(({ position }) => position > after);
    for (const { id, position } of dead.sort((a, b) => a.position - b.position)) {
      const record = await readRecord<JobRecord>(run, id);
      if (record?.letter) yield { ...toLetter(record), position };
    }
  }

  async function* listed(batchId?: string, start = 0): AsyncGenerator<DeadLetter> {
    for (let after: number | undefined = start; after !== undefined; ) {
      const page = await list({ batchId }, { limit: 100, after });
      yield* page.items;
      after = page.next;
    }
  }

  return {
    list,
    countByReason: (owner = 'all') => run('jobs/count-letters', { owner, reasons: REASONS }),

    find: ({ ids, batchId, after }) => (ids ? named([...new Set(ids)], batchId, after) : listed(batchId, after)),

    retry({ job, fence, note }, { from, spec, message }, window) {
      // What it was about to be told concerns its files, so that goes when they do.
      const unheard = from === 'scratch' ? undefined : note;
      // A schedule sends the same message every night to a job that never gets as far as hearing it.
      const words = [unheard, message && !unheard?.includes(message) && message].filter(Boolean).join('\n\n');
      const fields = { ...specFields(spec), note: words.toWellFormed() || false };
      return change('jobs/revive', { id: job.id, fence, from, fields, window });
    },

    drop: async (id) => (await change<{ verdict: ActionResult }>('jobs/drop-letter', { id })).verdict,
  };
}
