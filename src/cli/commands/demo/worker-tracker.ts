import type { Json } from '../../../providers/json.ts';

/** Tracks which worker process runs which job. The API does not expose that, so it is read from the workers' log. */
export class WorkerTracker {
  readonly #holders = new Map<string, number>();

  onLog({ msg, job_id: job, pid }: Json): void {
    if (typeof job !== 'string' || typeof pid !== 'number') return;
    if (msg === 'Job started') this.#holders.set(job, pid);
    else if (this.#holders.get(job) === pid) this.#holders.delete(job);
  }

  get running(): number {
    return this.#holders.size;
  }

  busiest(): { pid: number; jobs: number } | undefined {
    const holders = [...this.#holders.values()];
    return [...new Set(holders)]
      .map((pid) => ({ pid, jobs: holders.filter((holder) => holder === pid).length }))
      .sort((a, b) => b.jobs - a.jobs)[0];
  }
}
