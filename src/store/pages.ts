import { JOB_STATES } from '../jobs/states.ts';
import type { LuaList, RunScript } from './scripts.ts';

export interface PageRequest {
  limit: number;
  /** The `next` of the page before. */
  after?: number;
  newestFirst?: boolean;
}

export interface Page<Item> {
  items: Item[];
  next: number | undefined;
}

const MAX_PAGE_BYTES = 16 * 1024 * 1024;

export async function readRecord<Record>(run: RunScript, id: string): Promise<Record | undefined> {
  return (await run<{ record?: Record }>('jobs/read', { id, states: JOB_STATES })).record;
}

/** Positions never change, so paging neither skips nor repeats while jobs come and go. */
export async function readPage<Record>(
  run: RunScript,
  index: string,
  page: PageRequest,
  submissions?: string,
): Promise<Page<Record>> {
  const { after = 0, newestFirst, limit } = page;
  const args = {
    index,
    submissions,
    after,
    newest_first: newestFirst,
    limit,
    max_bytes: MAX_PAGE_BYTES,
    states: JOB_STATES,
  };
  const { records, last } = await run<{ records: LuaList<Record>; last?: number }>('jobs/list', args);
  return { items: Object.values(records), next: last };
}
