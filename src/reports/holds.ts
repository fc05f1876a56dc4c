import { HOLD_WAITS, type Hold } from '../jobs/holds.ts';
import type { Batch } from '../jobs/job.ts';
import type { Store } from '../store/store.ts';

/** Says why a batch's queued jobs are held up, and until when. */
export async function readHolds(store: Store, { id, waiting }: Batch): Promise<Hold[]> {
  const holds: Hold[] = [];
  for (const waiting_on of HOLD_WAITS) {
    const jobs = waiting[waiting_on];
    if (!jobs) continue;
    const [job] = await store.stoppedWork.jobsByCause(waiting_on, 1, id);
    if (job) holds.push({ waiting_on, jobs, job_id: job.id, waiting_detail: job.waiting_detail, wake_at: job.wake_at });
  }
  return holds;
}
