import { HOLD_WAITS, type Hold } from '../jobs/holds.ts';
import type { Batch } from '../jobs/job.ts';
import type { Store } from '../store/store.ts';

/** Says why a batch's queued jobs are held up, and until when. */
export async function readHolds(store: Store, { id, waiting }: Batch): Promise<Hold[]> {
  const holds: Hold[] = [];
  for (const waiting_on of HOLD_WAITS) {
    const jobs = waiting[waiting_on];
    const jobId = jobs && (await store.batches.findWaitingJob(id, waiting_on));
    const job = jobId ? await store.jobs.get(jobId) : undefined;
    if (jobs && job?.waiting_on === waiting_on)
      holds.push({ waiting_on, jobs, job_id: job.id, waiting_detail: job.waiting_detail, wake_at: job.wake_at });
  }
  return holds;
}
