import type { Client, Page } from '../client/client.ts';
import type { Job } from '../jobs/job.ts';
import { countFitting } from './reply.ts';

const PAGE_SIZE = 200;

/** Describes as many of the jobs that `filter` selects as fit in `budget` characters, and at least one. */
export async function describeJobPage(
  client: Client,
  filter: Record<string, string | undefined>,
  describe: (job: Job) => string,
  budget: number,
): Promise<Page<string>> {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(filter)) if (value) query.set(name, value);
  // Only the API can create a cursor, so a page that is too long is requested again with a lower limit.
  for (let limit = PAGE_SIZE; ; ) {
    query.set('limit', `${limit}`);
    const { items, next_cursor } = await client<Page<Job>>('GET', `/v1/jobs?${query.toString()}`);
    const blocks = items.map(describe);
    limit = Math.max(1, countFitting(blocks, budget));
    if (limit >= blocks.length) return { items: blocks, next_cursor };
  }
}
