// Every job of a stage gets the same results of earlier stages. If each read them from Redis, a stage's cost would grow
// with the product of the two stages' sizes, so a worker reads them once and only as far as some job needs them.
import type { RunScript } from '../scripts.ts';

/** The jobs below one stage of a batch, lowest stage first. */
export interface EarlierStages<Job> {
  count: number;
  pages(): AsyncIterable<Job[]>;
}

type ReadPage<Job> = (page: { batch_id: string; below_stage: number; offset: number; limit: number }) => Promise<Job[]>;

/** Pages double in size, because most readers stop after a few results. */
const PAGE_SIZE = { first: 16, max: 500 };
const CACHE_MS = 60_000;

export function createEarlierStages<Job>(
  run: RunScript,
  readPage: ReadPage<Job>,
): (batchId: string, stage: number) => Promise<EarlierStages<Job>> {
  /** A batch runs one stage at a time, so it has one entry. */
  const cache = new Map<string, { version: string; pages: Map<number, Promise<Job[]>> }>();

  function cachedPages(batchId: string, version: string): Map<number, Promise<Job[]>> {
    const cached = cache.get(batchId);
    if (cached?.version === version) return cached.pages;
    if (!cached) setTimeout(() => cache.delete(batchId), CACHE_MS).unref();
    const pages = new Map<number, Promise<Job[]>>();
    cache.set(batchId, { version, pages });
    return pages;
  }

  return async (batchId, stage) => {
    const { count, version } = await run<{ count: number; version: string }>('jobs/count-earlier-jobs', {
      batch_id: batchId,
      stage,
    });
    const cached = count > 0 ? cachedPages(batchId, version) : undefined;
    return {
      count,
      async *pages() {
        for (let offset = 0; cached && offset < count; ) {
          const limit = Math.min(PAGE_SIZE.first + offset, PAGE_SIZE.max);
          const page = cached.get(offset) ?? readPage({ batch_id: batchId, below_stage: stage, offset, limit });
          cached.set(offset, page);
          yield await page.catch((error: unknown) => {
            cached.delete(offset);
            throw error;
          });
          offset += limit;
        }
      },
    };
  };
}
