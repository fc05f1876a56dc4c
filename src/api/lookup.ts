import { z } from 'zod';
import { isId } from '../jobs/ids.ts';
import type { Batch, Job } from '../jobs/job.ts';
import type { Store } from '../store/store.ts';
import { notFound } from './problem.ts';

export const idParams = z.object({ id: z.string() });

export const findJob = async ({ jobs }: Store, id: string): Promise<Job> =>
  (isId('job', id) ? await jobs.get(id) : undefined) ?? notFound('job', id);

export const findBatch = async ({ batches }: Store, id: string): Promise<Batch> =>
  (isId('batch', id) ? await batches.get(id) : undefined) ?? notFound('batch', id);
