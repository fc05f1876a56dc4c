import { setTimeout as sleep } from 'node:timers/promises';
import { BadRequestError, type Client, listAll, type Page } from '../../src/client/client.ts';
import type { Batch, Job, JobError } from '../../src/jobs/job.ts';
import { messageOf } from '../../src/jobs/text.ts';
import { type TaskScript, taskOf } from './model.ts';
import { until } from './wait.ts';
import type { Submission } from './workload.ts';

/** What the API told the user during the run. */
export interface Observations {
  /** The batches that were answered with 201. */
  accepted: { id: string; size: number }[];
  cancels: { jobId: string; isGranted: boolean }[];
  /** Each time that a job was seen queued. */
  waits: Pick<Job, 'id' | 'waiting_on'>[];
}

const POLL_MS = 1000;

/** Whether the job's script is meant to fail with this error. */
export const isExpectedFailure = (script: TaskScript | undefined, { reason, message }: Omit<JobError, 'at'>): boolean =>
  (script?.role === 'endless' && reason === 'budget_exceeded') ||
  (script?.role === 'oversized' && reason === 'checkpoint_too_large') ||
  (script?.role === 'unverifiable' && message.startsWith('The verify command `false` exited with 1'));

/** A simulated user who submits work, polls it and retries dead jobs, all through the API. */
export class User {
  readonly observations: Observations = { accepted: [], cancels: [], waits: [] };
  /** The result branch of each batch, by the batch's name. */
  readonly branches = new Map<string, string>();
  readonly #client: Client;
  readonly #scripts: Record<string, TaskScript>;

  /** `scripts` is shared with the provider, which looks up each task's script in it. */
  constructor(client: Client, scripts: Record<string, TaskScript>) {
    this.#client = client;
    this.#scripts = scripts;
  }

  async submit({ batch, scripts }: Submission): Promise<Batch> {
    Object.assign(this.#scripts, scripts);
    const headers = { 'idempotency-key': batch.name };
    const accepted = await until(`${batch.name} to be accepted`, () =>
      this.#client<Batch>('POST', '/v1/batches', batch, { headers }).catch((error: unknown) => {
        // A submission is refused while its repository is away.
        if (!batch.repo || !(error instanceof BadRequestError)) throw error;
        return undefined;
      }),
    );
    if (accepted.branch) this.branches.set(batch.name, accepted.branch);
    this.observations.accepted.push({ id: accepted.id, size: batch.jobs?.length ?? 0 });
    return accepted;
  }

  /** Submits another batch whenever fewer than `backlog` jobs are unfinished, until `signal` aborts. */
  async keepBusy(submissionFor: (number: number) => Submission, backlog: number, signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await sleep(POLL_MS)) {
      const { unfinished } = await this.#poll();
      if (unfinished < backlog && !signal.aborted) await this.submit(submissionFor(this.observations.accepted.length));
    }
  }

  /** Returns when nothing is left to run, or when no job has ended for `timeoutMs`. */
  async drain(timeoutMs: number): Promise<void> {
    for (let least = Infinity, since = Date.now(); Date.now() - since < timeoutMs; await sleep(POLL_MS / 2)) {
      const { unfinished, isOver } = await this.#poll();
      if (isOver) return;
      if (unfinished < least) [least, since] = [unfinished, Date.now()];
    }
  }

  async running(task: string): Promise<Job | undefined> {
    return (await listAll<Job>(this.#client, '/v1/jobs', { state: 'running' })).find((job) => taskOf(job) === task);
  }

  /** Tries to cancel a job, and returns its state afterwards. */
  async cancel(jobId: string): Promise<Job> {
    const isGranted = await this.#client('POST', `/v1/jobs/${jobId}/cancel`).then(
      () => true,
      (error: unknown) => {
        if (/no longer be cancelled/.test(messageOf(error))) return false;
        throw error;
      },
    );
    this.observations.cancels.push({ jobId, isGranted });
    return this.#client<Job>('GET', `/v1/jobs/${jobId}`);
  }

  /** Cancels the batches that have dead jobs, so that they can expire. */
  async cancelIncompleteBatches(): Promise<void> {
    for (const { id, state } of await listAll<Batch>(this.#client, '/v1/batches'))
      if (state === 'incomplete') await this.#client('POST', `/v1/batches/${id}/cancel`);
  }

  async #poll(): Promise<{ unfinished: number; isOver: boolean }> {
    const batches = await listAll<Batch>(this.#client, '/v1/batches');
    const { items } = await this.#client<Page<Job>>('GET', '/v1/jobs?state=queued');
    this.observations.waits.push(...items.map(({ id, waiting_on }) => ({ id, waiting_on })));

    const job_ids = (await listAll<Job>(this.#client, '/v1/dead-letters'))
      .filter((job) => job.last_error && !isExpectedFailure(this.#scripts[taskOf(job)], job.last_error))
      .map(({ id }) => id);
    if (job_ids.length > 0) await this.#client('POST', '/v1/dead-letters/retry', { job_ids });
    return {
      unfinished: batches.reduce((sum, { counts }) => sum + counts.queued + counts.running, job_ids.length),
      isOver: job_ids.length === 0 && batches.every(({ state }) => state !== 'running'),
    };
  }
}
