import type { Batch } from '../jobs/job.ts';
import { LIMITS } from '../jobs/limits.ts';
import type { PublicationPlan, PublishRequest } from '../jobs/publication.ts';
import { messageOf, truncate } from '../jobs/text.ts';
import { ValidationError } from '../jobs/validation.ts';
import { isOutage } from '../store/connection.ts';
import { type PublicationProgress, type StoredPull, toPlan } from '../store/publication-records.ts';
import { LeaseLost, PUBLICATION_LEASE_MS, type PublicationLease } from '../store/publications.ts';
import { GitError } from '../workspace/errors.ts';
import { Remote } from '../workspace/git/remote.ts';
import type { PublishingContext } from './context.ts';
import { withoutCredentials } from './destination.ts';
import { ignoreNotFound, PublishError } from './errors.ts';
import { ForgeClient } from './forges/client.ts';
import { type Forge, findForge } from './forges/forges.ts';
import { summariseJobs } from './jobs.ts';
import { planPublication } from './plan.ts';
import { PublicationRun } from './publication-run.ts';
import { type ResolvedRequest, resolveRequest } from './request.ts';

const RENEWALS_PER_LEASE = 5;
/** A batch with more open pull requests is read less often, so that it stays far below a forge's hourly limit. */
const READS_PER_POLL_INTERVAL = 10;

/** Accepts requests to publish, carries them out in the background, and then follows their pull requests. */
export class Publisher {
  readonly #context: PublishingContext;
  readonly #stopped = new AbortController();

  constructor(context: PublishingContext) {
    this.#context = context;
  }

  /** Returns the parts that a request would make. Throws `ValidationError`, `PublishError` or `GitError`. */
  async plan(batch: Batch, request: PublishRequest): Promise<PublicationPlan> {
    const { store, workspaces } = this.#context;
    const resolved = await this.#check(batch, request);
    const jobs = await summariseJobs(store.jobs, batch, resolved.target);
    const earlier = await store.publications.progress(batch.id);
    const { progress } = await workspaces.withMirrored(resolved.target, (area) =>
      planPublication(area, resolved, jobs, earlier, this.#stopped.signal),
    );
    return toPlan(progress);
  }

  /** Stores a request, which `startDue` then finds. Throws as `plan` does. */
  async request(batch: Batch, request: PublishRequest): Promise<void> {
    await this.#check(batch, request);
    await this.#context.store.publications.request(batch.id, request);
  }

  /** Starts work on each publication that is due. It does not wait, so a slow forge holds up no other batch. */
  async startDue(): Promise<void> {
    const { store, log } = this.#context;
    for (let lease; !this.#stopped.signal.aborted && (lease = await store.publications.claim()); ) {
      const batch_id = lease.batchId;
      // After any error here, the lease expires and the publication is taken up again.
      this.#work(lease).catch((err: unknown) => {
        const isExpected = this.#stopped.signal.aborted || err instanceof LeaseLost || isOutage(err);
        if (!isExpected) log.error({ err, batch_id }, 'A publication was interrupted');
      });
    }
  }

  /** Interrupts the work in progress. Any daemon continues it once its lease has expired. */
  stop(): void {
    this.#stopped.abort();
  }

  async #check(batch: Batch, request: PublishRequest): Promise<ResolvedRequest> {
    const resolved = await resolveRequest(this.#context, batch, request);
    const { repo, branch } = resolved.target;
    if (await new Remote(repo, this.#context.env).tip(branch)) return resolved;
    throw new PublishError(`Nothing has landed on ${branch}, so there is nothing to publish.`);
  }

  async #work(lease: PublicationLease): Promise<void> {
    const lost = new AbortController();
    const signal = AbortSignal.any([lost.signal, this.#stopped.signal]);
    const renew = () => void lease.renew().catch((error: unknown) => lost.abort(error));
    const renewals = setInterval(renew, PUBLICATION_LEASE_MS / RENEWALS_PER_LEASE).unref();
    let error: string | undefined;
    try {
      await (lease.isRunning ? this.#publish(lease, signal) : this.#poll(lease, signal));
    } catch (cause) {
      signal.throwIfAborted();
      if (cause instanceof LeaseLost || isOutage(cause)) throw cause;
      error = this.#explain(cause, lease);
    } finally {
      clearInterval(renewals);
    }
    await lease.release({ error, pollInMs: this.#pollIntervalMs(lease.progress) });
  }

  async #publish(lease: PublicationLease, signal: AbortSignal): Promise<void> {
    const batch = await this.#context.store.batches.get(lease.batchId);
    if (!batch) throw new LeaseLost();
    const resolved = await resolveRequest(this.#context, batch, lease.request);
    const client = resolved.project && this.#connect(resolved.project.forge, lease, signal);
    try {
      await new PublicationRun(this.#context, { resolved, lease, client, signal }).run();
    } finally {
      await client?.close();
    }
  }

  /** Reads the state of each open pull request. */
  async #poll(lease: PublicationLease, signal: AbortSignal): Promise<void> {
    const { config, env } = this.#context;
    const open = openPulls(lease.progress);
    if (!open[0]) return;
    const client = this.#connect(findForge(config, env, open[0].forge), lease, signal);
    try {
      for (const pull of open) {
        const current = await client.pulls(pull.project).read(pull.number).catch(ignoreNotFound);
        if (!current || current.state === pull.state) continue;
        pull.state = current.state;
        await lease.save();
      }
    } finally {
      await client.close();
    }
  }

  #connect(forge: Forge, lease: PublicationLease, signal: AbortSignal): ForgeClient {
    const { store, env } = this.#context;
    const onWait = (detail: string | undefined) => lease.setWaiting(detail);
    return new ForgeClient(forge, { publications: store.publications, env, signal, onWait });
  }

  /** Undefined if no pull request is open, or if its forge is no longer configured. */
  #pollIntervalMs(progress: PublicationProgress): number | undefined {
    const open = openPulls(progress);
    const seconds = open[0] && this.#context.config.forges[open[0].forge]?.poll_seconds;
    return seconds && Math.ceil(seconds * 1000 * Math.ceil(open.length / READS_PER_POLL_INTERVAL));
  }

  #explain(err: unknown, { batchId: batch_id, isRunning }: PublicationLease): string {
    const { log, redact } = this.#context;
    const isExpected = [PublishError, GitError, ValidationError].some((type) => err instanceof type);
    const error = truncate(redact(withoutCredentials(messageOf(err))), LIMITS.errorLength);
    const message = isRunning ? 'A publication failed' : 'The pull requests of a batch could not be read';
    log.warn({ batch_id, ...(isExpected ? { error } : { err }) }, message);
    return error;
  }
}

/** They are all on the forge of the last request that named one. */
const openPulls = ({ parts }: PublicationProgress): StoredPull[] =>
  parts.flatMap(({ pull }) => (pull?.state === 'open' ? pull : []));
