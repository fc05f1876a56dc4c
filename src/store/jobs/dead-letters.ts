import { isDeepStrictEqual } from 'node:util';
import type { Job } from '../../jobs/job.ts';
import { REASONS, type Reason } from '../../jobs/states.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import { hasParagraph } from '../../jobs/text.ts';
import type { StoreContext } from '../context.ts';
import { deadLettersKey, STORED_JOB_FIELDS } from '../keys.ts';
import { type Page, type PageRequest, readPage, readRecord } from '../pages.ts';
import { type JobRecord, numberIn, specOf, toJob } from '../records.ts';
import type { ActionResult } from './jobs.ts';
import { specFields } from './new-jobs.ts';
import { pipelineFields, pipelineStateIn } from './pipeline-state.ts';

/** A dead job as it was read. Retrying it does nothing if the job has changed since. */
export interface DeadLetter {
  job: Job;
  spec: JobSpec;
  reason: Reason;
  fence: number;
  note: string | undefined;
  retryMessages: string[];
  /** The job's position in the order of deaths. */
  position: number;
}

export interface DeadJobRetry {
  from: 'checkpoint' | 'files' | 'scratch';
  spec: JobSpec;
  message: string | undefined;
}

/** Identifies the run of a schedule that retries a job, and gives that run's limits. */
export interface RetryWindow {
  schedule: string;
  version: number;
  ran_at: number;
  max_concurrent?: number;
  limit?: number;
}

export interface DeadLetters {
  /** Lists dead letters in the order in which they died. */
  list(filter: { batchId?: string; reason?: Reason }, page: PageRequest): Promise<Page<DeadLetter>>;
  countByReason(batchId?: string): Promise<Partial<Record<Reason, number>>>;
  /**
   * Yields the dead letters among `ids`, or else those of the batch, or else all, in the order in which they died.
   * `after` is a dead letter's `position`.
   */
  find(filter: { ids?: string[]; batchId?: string; after?: number }): AsyncGenerator<DeadLetter>;
  /** `full` means that the window is closed or can take no more jobs for now. */
  retry(deadLetter: DeadLetter, retry: DeadJobRetry, window?: RetryWindow): Promise<{ retried?: true; full?: true }>;
  drop(id: string): Promise<ActionResult>;
}

const toDeadLetter = (record: JobRecord): DeadLetter => ({
  job: toJob(record),
  spec: specOf(record),
  reason: record[STORED_JOB_FIELDS.dead_reason] as Reason,
  fence: numberIn(record, 'fence'),
  note: record.note,
  retryMessages: pipelineStateIn(record).retry_messages ?? [],
  position: numberIn(record, 'position'),
});

export function createDeadLetters({ redis, run, change }: StoreContext): DeadLetters {
  const list: DeadLetters['list'] = async ({ batchId = 'all', reason = 'all' }, page) => {
    const { items, next } = await readPage<JobRecord>(run, deadLettersKey(batchId, reason), page);
    return { items: items.map(toDeadLetter), next };
  };

  async function* findByIds(ids: string[], batchId = 'all', after = 0): AsyncGenerator<DeadLetter> {
    const positions = ids.length > 0 ? await redis.zmscore(deadLettersKey(batchId, 'all'), ids) : [];
    const dead = ids
      .map((id, i) => ({ id, position: Number(positions[i]) }))
      .filter(({ position }) => position > after);
    for (const { id, position } of dead.sort((a, b) => a.position - b.position)) {
      const record = await readRecord<JobRecord>(run, id);
      if (record?.[STORED_JOB_FIELDS.dead_reason]) yield { ...toDeadLetter(record), position };
    }
  }

  async function* findAll(batchId?: string, start = 0): AsyncGenerator<DeadLetter> {
    for (let after: number | undefined = start; after !== undefined; ) {
      const page = await list({ batchId }, { limit: 100, after });
      yield* page.items;
      after = page.next;
    }
  }

  return {
    list,
    countByReason: (owner = 'all') => run('jobs/count-dead-letters', { owner, reasons: REASONS }),

    find: ({ ids, batchId, after }) => (ids ? findByIds([...new Set(ids)], batchId, after) : findAll(batchId, after)),

    retry({ job, spec: old, fence, note, retryMessages }, { from, spec, message }, window) {
      const hasNewTransform = spec.transform !== undefined && spec.transform !== old.transform;
      // The pending note is about the job's files, so it is discarded if they are, or if a transform will change them.
      const pendingNote = from === 'scratch' || hasNewTransform ? undefined : note;
      // The message is not added twice. A schedule would repeat it every night to a job that never gets far enough to
      // read it.
      const fullNote = [pendingNote, message && !hasParagraph(pendingNote ?? '', message) && message]
        .filter(Boolean)
        .join('\n\n');
      const messages = new Set(from === 'checkpoint' ? retryMessages : []);
      if (message) messages.add(message.toWellFormed());
      // A job that is given other models starts again from the first of them.
      const modelsOf = ({ provider, model, effort, escalate }: JobSpec) => [provider, model, effort, escalate];
      const fields = {
        ...specFields(spec),
        ...(!isDeepStrictEqual(modelsOf(spec), modelsOf(old)) && { escalations: false }),
        ...(hasNewTransform && { is_transformed: false }),
        ...pipelineFields({ retry_messages: messages.size > 0 ? [...messages] : null }),
        note: fullNote.toWellFormed() || false,
      };
      return change('jobs/retry-dead', { id: job.id, fence, from, fields, window });
    },

    drop: async (id) => (await change<{ result: ActionResult }>('jobs/discard-dead-letter', { id })).result,
  };
}
