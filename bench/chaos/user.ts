import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, listAll, type Page } from '../../src/client/client.ts';
import type { Batch, Job, JobError } from '../../src/jobs/job.ts';
import { messageOf } from '../../src/jobs/text.ts';
import { type Part, taskOf } from './model.ts';
import type { Order } from './workload.ts';

/** What the user was told along the way. */
export interface Diary {
  /** The batches that were answered with 201. */
  accepted: { id: string; size: number }[];
  cancels: { jobId: string; isGranted: boolean }[];
  /** Each time that a job was seen queued. */
  waits: Pick<Job, 'id' | 'waiting_on'>[];
}

const LOOK_EVERY_MS = 1000;

/** Whether the job was written to die in this way. */
export const isMeantToDie = (part: Part | undefined, { reason, message }: Omit<JobError, 'at'>): boolean =>
  (part?.role === 'endless' && reason === 'budget_exceeded') ||
  (part?.role === 'unverifiable' && message.startsWith('The verify command `false` exited with 1'));

/** Does through the API what someone with work to get done would: submits it, watches it, and retries what died. */
export class User {
  readonly diary: Diary = { accepted: [], cancels: [], waits: [] };
  readonly #client: Client;
  readonly #parts: Record<string, Part>;

  /** `parts` is where it tells the scripted model what to do in each task. */
  constructor(client: Client, parts: Record<string, Part>) {
    this.#client = client;
    this.#parts = parts;
  }

  async submit({ batch, parts }: Order): Promise<Batch> {
    Object.assign(this.#parts, parts);
    const headers = { 'idempotency-key': batch.name };
    const accepted = await this.#client<Batch>('POST', '/v1/batches', batch, { headers });
    this.diary.accepted.push({ id: accepted.id, size: batch.jobs?.length ?? 0 });
    return accepted;
  }

  /** Submits another batch whenever fewer than `backlog` jobs are in hand, until `enough`. */
  async keepBusy(orderFor: (number: number) => Order, backlog: number, enough: AbortSignal): Promise<void> {
    for (; !enough.aborted; await sleep(LOOK_EVERY_MS)) {
      const { unfinished } = await this.#look();
      if (unfinished < backlog && !enough.aborted) await this.submit(orderFor(this.diary.accepted.length));
    }
  }

  /** Returns once nothing is left to run, or when nothing has ended for `patienceMs`. */
  async seeThrough(patienceMs: number): Promise<void> {
    for (let least = Infinity, since = Date.now(); Date.now() - since < patienceMs; await sleep(LOOK_EVERY_MS / 2)) {
      const { unfinished, isOver } = await this.#look();
      if (isOver) return;
      if (unfinished < least) [least, since] = [unfinished, Date.now()];
    }
  }

  async running(task: string): Promise<Job | undefined> {
    return (await listAll<Job>(this.#client, '/v1/jobs', { state: 'running' })).find((job) => taskOf(job) === task);
  }

  /** Gives the job as it is afterwards. */
  async cancel(jobId: string): Promise<Job> {
    const isGranted = await this.#client('POST', `/v1/jobs/${jobId}/cancel`).then(
      () => true,
      (error: unknown) => {
        if (/no longer be cancelled/.test(messageOf(error))) return false;
        throw error;
      },
    );
    this.diary.cancels.push({ jobId, isGranted });
    return this.#client<Job>('GET', `/v1/jobs/${jobId}`);
  }

  /** Gives up on the dead, so that their batches can expire. */
  async dropTheDead(): Promise<void> {
    for (const { id, state } of await listAll<Batch>(this.#client, '/v1/batches'))
      if (state === 'incomplete') await this.#client('POST', `/v1/batches/${id}/cancel`);
  }

  async #look(): Promise<{ unfinished: number; isOver: boolean }> {
    const batches = await listAll<Batch>(this.#client, '/v1/batches');
    const { items } = await this.#client<Page<Job>>('GET', '/v1/jobs?state=queued');
    this.diary.waits.push(...items.map(({ id, waiting_on }) => ({ id, waiting_on })));

    const job_ids = (await listAll<Job>(this.#client, '/v1/dead-letters'))
      .filter((job) => job.last_error && !isMeantToDie(this.#parts[taskOf(job)], job.last_error))
      .map(({ id }) => id);
    if (job_ids.length > 0) await this.#client('POST', '/v1/dead-letters/retry', { job_ids });
    return {
      unfinished: batches.reduce((sum, { counts }) => sum + counts.queued + counts.running, job_ids.length),
      isOver: job_ids.length === 0 && batches.every(({ state }) => state !== 'running'),
    };
  }
}
