import type { Redis } from 'ioredis';
import { bytesInMemory, LIMITS } from '../../jobs/limits.ts';
import type { JobState, Reason } from '../../jobs/states.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import { ValidationError } from '../../jobs/validation.ts';
import { key, STORED_JOB_FIELDS } from '../keys.ts';
import { type JobRecord, numberIn, specOf } from '../records.ts';

/** Describes one of the jobs that were submitted to a batch, for planning an update. */
export interface Member {
  id: string;
  key: string | undefined;
  state: JobState;
  spec: JobSpec;
  order: number;
  /** Sorts the jobs without a key as the batch last listed them. */
  position: number;
  hasStarted: boolean;
  /** Whether the job has work on its branch, or on its way there, whatever its state. */
  hasLanded: boolean;
  /** Whether an update skipped the job because the batch no longer listed it. */
  wasRemoved: boolean;
  deadReason: Reason | undefined;
}

const PAGE_SIZE = 100;

/** Yields the named fields of each job in a sorted set, lowest score first. It reads a page at a time. */
export async function* readJobFields(redis: Redis, index: string, fields: string[]): AsyncGenerator<JobRecord> {
  const names = ['state', ...fields];
  for (let after: string | undefined = '-inf'; after !== undefined; ) {
    const page: string[] = await redis.zrangebyscore(index, `(${after}`, '+inf', 'WITHSCORES', 'LIMIT', 0, PAGE_SIZE);
    const ids = page.filter((_, i) => i % 2 === 0);
    const rows = await Promise.all(ids.map((id) => redis.hmget(key('job', id), ...names)));
    for (const [i, values] of rows.entries()) {
      const record: Partial<Record<string, string>> = { id: ids[i] };
      for (const [at, name] of names.entries()) record[name] = values[at] ?? undefined;
      // A job has no state if it has expired since the page was read.
      if (record.state) yield record as JobRecord;
    }
    after = ids.length === PAGE_SIZE ? page.at(-1) : undefined;
  }
}

const MEMBER_FIELDS = [
  'spec',
  'instructions_key',
  'key',
  'seq',
  'order',
  'file_position',
  'started_at',
  'committed',
  'commits',
  'removed_by_update',
  STORED_JOB_FIELDS.dead_reason,
];

/** A stored job also has the settings that planning resolved, which did not count when it was submitted. */
const RESOLVED_FIELDS_BYTES = 1024;
const TOO_LARGE_TO_UPDATE =
  `Added jobs have taken this batch over ${LIMITS.batchBytes / 2 ** 20} MiB, which is more than an update can read. ` +
  'Add jobs to it, or retry its dead jobs with overrides, instead';

export async function readMembers(redis: Redis, batchId: string): Promise<Member[]> {
  const members: Member[] = [];
  const texts = new Map<string, string>();
  let bytes = 0;

  /** The jobs that share instructions get the same string, so that it takes memory once. */
  async function wholeSpecOf(record: JobRecord): Promise<JobSpec> {
    const name = record.instructions_key;
    if (!name) return specOf(record);
    if (!texts.has(name)) {
      const json = (await redis.hget(key('batch', batchId, 'texts'), name)) ?? '""';
      bytes += bytesInMemory(json);
      texts.set(name, JSON.parse(json) as string);
    }
    return { ...specOf(record), instructions: texts.get(name) };
  }

  for await (const record of readJobFields(redis, key('index', batchId, 'all'), MEMBER_FIELDS)) {
    bytes += bytesInMemory(record.spec) - RESOLVED_FIELDS_BYTES;
    if (bytes > LIMITS.batchBytes) throw new ValidationError([{ path: [], detail: TOO_LARGE_TO_UPDATE }]);
    members.push({
      id: record.id,
      key: record.key,
      state: record.state,
      spec: await wholeSpecOf(record),
      order: numberIn(record, 'order'),
      position: Number(record.file_position ?? record.seq),
      hasStarted: record.started_at !== undefined,
      hasLanded: record.committed !== undefined || record.commits !== undefined,
      wasRemoved: record.removed_by_update !== undefined,
      deadReason: record[STORED_JOB_FIELDS.dead_reason] as Reason | undefined,
    });
  }
  return members;
}
