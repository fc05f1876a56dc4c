import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch } from '../jobs/job.ts';
import type { ApiContext } from './context.ts';
import { findBatch } from './lookup.ts';

/** A slower check goes on after the reply, and its result shows in the next one. */
const MAX_CHECK_MS = 2000;

/** Reads a batch. If it has succeeded, this first checks that its work is still on its branch. */
export async function findCheckedBatch({ store, branchChecker }: ApiContext, id: string): Promise<Batch> {
  const batch = await findBatch(store, id);
  if (batch.state !== 'succeeded' || !batch.branch) return batch;
  // The check needs to write, and a Redis that is full must not keep a batch from being read.
  await Promise.race([branchChecker.check(id).catch(() => {}), sleep(MAX_CHECK_MS, undefined, { ref: false })]);
  return findBatch(store, id);
}
