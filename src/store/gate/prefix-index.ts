import type { JobSpec } from '../../jobs/submission.ts';
import type { StoreContext } from '../context.ts';
import { readRecord } from '../pages.ts';
import { type JobRecord, specOf } from '../records.ts';
import type { LuaList } from '../scripts.ts';

/** The start of a job's text, which the index knows only by its digest. */
export interface IndexedPrefix {
  length: number;
  digest: string;
}

/** The shared prefixes of the jobs that started lately. See lua/gate/record-prefixes.lua. */
export interface PrefixIndex {
  record(args: {
    head: string;
    job: string;
    prefixes: IndexedPrefix[];
  }): Promise<{ prefixes: IndexedPrefix[]; previousJob: string | undefined }>;
  specOf(job: string): Promise<JobSpec | undefined>;
}

export function createPrefixIndex({ run }: Pick<StoreContext, 'run'>): PrefixIndex {
  return {
    async record(args) {
      const reply = await run<{ prefixes: LuaList<IndexedPrefix>; job?: string }>('gate/record-prefixes', args);
      return { prefixes: Object.values(reply.prefixes), previousJob: reply.job === args.job ? undefined : reply.job };
    },
    async specOf(job) {
      const record = await readRecord<JobRecord>(run, job);
      return record && specOf(record);
    },
  };
}
