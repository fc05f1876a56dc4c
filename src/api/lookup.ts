import { z } from 'zod';
import { isId } from '../jobs/ids.ts';
import type { Batch, Job } from '../jobs/job.ts';
import type { Retry } from '../jobs/retry.ts';
import type { Store } from '../store/store.ts';
import { notFound } from './problem.ts';

export const idParams = z.object({ id: z.string() });

export const findJob = async ({ jobs }: Store, id: string): Promise<Job> =>
  (isId('job', id) ? await jobs.get(id) : undefined) ?? notFound('job', id);

export const findBatch = async ({ batches }: Store, id: string): Promise<Batch> =>
  (isId('batch', id) ? await batches.get(id) : undefined) ?? notFound('batch', id);

/** Throws a 404 if a retry names a job or a batch that does not exist. */
export async function requireRetryTargets(store: Store, { job_ids = [], batch_id }: Retry): Promise<void> {
  for (const id of job_ids) await findJob(store, id);
  if (batch_id) await findBatch(store, batch_id);
}
