import type { LuaList, RunScript } from './scripts.ts';

export interface PageRequest {
  limit: number;
  /** The `next` of the previous page. */
  after?: number;
  newestFirst?: boolean;
}

export interface Page<Item> {
  items: Item[];
  next: number | undefined;
}

export interface ReadOptions {
  /** The page stops before this batch's jobs that have no record yet. */
  batchId?: string;
  /** Only these fields of each job are read. They must include `spec`. */
  fields?: readonly string[];
  maxBytes?: number;
}

export const MAX_PAGE_BYTES = 16 * 1024 * 1024;

export async function readRecord<Record>(run: RunScript, id: string): Promise<Record | undefined> {
  return (await run<{ record?: Record }>('jobs/read', { id })).record;
}

/**
 * Reads one page of an index. Positions never change, so paging neither skips nor repeats an item while jobs come and
 * go.
 */
export async function readPage<Record>(
  run: RunScript,
  index: string,
  page: PageRequest,
  { batchId, fields, maxBytes = MAX_PAGE_BYTES }: ReadOptions = {},
): Promise<Page<Record>> {
  const { after = 0, newestFirst, limit } = page;
  const args = {
    index,
    batch_id: batchId,
    after,
    newest_first: newestFirst,
    limit,
    max_bytes: maxBytes,
    fields,
  };
  const { records, last } = await run<{ records: LuaList<Record>; last?: number }>('jobs/list', args);
  return { items: Object.values(records), next: last };
}
