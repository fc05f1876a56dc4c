import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch } from '../jobs/job.ts';
import type { BaseStatus } from '../jobs/sync.ts';
import { readBaseStatus, syncJobFor } from '../planning/base-status.ts';
import type { PlanningContext } from '../planning/context.ts';

/** A slower comparison goes on after the reply, and its result shows in a later one. */
const MAX_WAIT_MS = 1000;
/** A comparison is reused for this many times as long as it took, so that polling costs a slow repository little. */
const REUSE_FACTOR = 10;

/** Adds `base_status` to the batches that are read. */
export class BaseStatuses {
  readonly #context: PlanningContext;
  readonly #recent = new Map<string, Promise<BaseStatus | undefined>>();

  constructor(context: PlanningContext) {
    this.#context = context;
  }

  /** A batch that is at work is polled often, so it is left as it is. So is one whose repository cannot be read. */
  async addTo(batch: Batch): Promise<Batch> {
    if (!batch.branch || batch.state === 'cancelled' || (batch.state === 'running' && !batch.paused)) return batch;
    const key = `${batch.id} ${batch.ended_at} ${batch.sync?.base_commit}`;
    const status = this.#recent.get(key) ?? this.#read(key, batch);
    return { ...batch, base_status: await status };
  }

  #read(key: string, batch: Batch): Promise<BaseStatus | undefined> {
    const { store, workspaces } = this.#context;
    const startedAt = performance.now();
    const reading = syncJobFor(store.jobs, batch)
      .then((job) => job && readBaseStatus(workspaces, batch, job))
      .catch(() => undefined)
      .finally(() => {
        this.#recent.set(key, reading);
        setTimeout(() => this.#recent.delete(key), REUSE_FACTOR * (performance.now() - startedAt)).unref();
      });
    const soon = Promise.race([reading, sleep(MAX_WAIT_MS, undefined, { ref: false })]);
    this.#recent.set(key, soon);
    return soon;
  }
}
