import type { StoredPart } from '../store/publication-records.ts';
import type { PublicationLease } from '../store/publications.ts';
import type { MirroredWorkArea } from '../workspace/work-areas.ts';
import type { PublishingContext } from './context.ts';
import { describePart } from './description.ts';
import { digestOfEdit, shortDigest } from './digest.ts';
import { PublishError } from './errors.ts';
import type { ForgeClient } from './forges/client.ts';
import { type JobSummary, summariseJobs } from './jobs.ts';
import { copyLfsObjects } from './lfs.ts';
import { prepareUpdate, pushUpdate } from './part-branch.ts';
import type { PlannedPart } from './parts.ts';
import { type Plan, planPublication } from './plan.ts';
import { PullRequests } from './pull-requests.ts';
import type { ResolvedRequest } from './request.ts';

const MAX_PUSH_TRIES = 3;

export interface RunOptions {
  resolved: ResolvedRequest;
  lease: PublicationLease;
  /** Undefined if the request names no forge. */
  client: ForgeClient | undefined;
  signal: AbortSignal;
}

/**
 * Carries out one request to publish. Each step first looks at the repository or the forge, and is saved when it is
 * done, so a run that is repeated after a crash continues where the last one stopped.
 */
export class PublicationRun {
  readonly #context: PublishingContext;
  readonly #options: RunOptions;
  readonly #lease: PublicationLease;
  readonly #pullRequests: PullRequests | undefined;

  constructor(context: PublishingContext, options: RunOptions) {
    const { client, resolved, lease } = options;
    const { project, batch } = resolved;
    this.#lease = lease;
    this.#context = context;
    this.#options = options;
    this.#pullRequests = client && project && new PullRequests(client.pulls(project.path), project, batch);
  }

  async run(): Promise<void> {
    const { store, workspaces } = this.#context;
    const { batch, target } = this.#options.resolved;
    const jobs = await summariseJobs(store.jobs, batch, target);
    for (const part of this.#lease.progress.parts) await this.#pullRequests?.refresh(part);
    await workspaces.withMirrored(target, async (area) => {
      while ((await this.#publishParts(area, jobs)) === 'outdated');
    });
    for (const part of this.#lease.progress.parts.filter(({ is_superseded }) => is_superseded))
      await this.#retire(part);

    const blocked = this.#lease.progress.parts.filter(({ error }) => error);
    const [first] = blocked;
    const count = blocked.length > 1 ? ` Parts that were not updated: ${blocked.length}.` : '';
    if (first) throw new PublishError(`${first.branch} was not updated. ${first.error}${count}`);
  }

  /** The plan is outdated if a pull request is merged while its branch is updated, because it may lack the update. */
  async #publishParts(area: MirroredWorkArea, jobs: Map<string, JobSummary>): Promise<'done' | 'outdated'> {
    const { resolved, signal } = this.#options;
    const earlier = new Map(this.#lease.progress.parts.map((part) => [part.branch, part]));
    const plan = await planPublication(area, resolved, jobs, this.#lease.progress, signal);
    this.#lease.progress = plan.progress;
    await this.#lease.save();

    for (const part of plan.parts.filter(({ record }) => record.pull?.state !== 'closed')) {
      const { record } = part;
      const outcome = await this.#updateBranch(area, plan, part);
      if (outcome === 'pushed' && record.pull) await this.#pullRequests?.refresh(record);
      if (record.pull?.state === 'merged') {
        Object.assign(record, earlier.get(record.branch), { pull: record.pull });
        return 'outdated';
      }
      if (outcome !== 'blocked') await this.#afterPush(part, jobs);
      await this.#lease.save();
    }
    return 'done';
  }

  async #updateBranch(
    area: MirroredWorkArea,
    { range }: Plan,
    { record, source }: PlannedPart,
  ): Promise<'pushed' | 'current' | 'blocked'> {
    const { resolved, client, signal } = this.#options;
    const { destination } = resolved;
    const { branch } = record;
    for (let tries = 0; tries < MAX_PUSH_TRIES; tries++) {
      signal.throwIfAborted();
      const pushes = new Map(this.#lease.progress.pushes);
      const versions = pushes.get(branch) ?? [];
      const update = await prepareUpdate(area, destination, { branch, source, versions }, signal);
      if (update.kind === 'blocked' || update.hasOthersCommits) record.verified = false;
      if (update.kind === 'blocked') record.error = update.reason;
      if (update.kind !== 'push') return update.kind;

      await copyLfsObjects(area, destination, source, range.tip);
      this.#lease.progress.pushes = [...pushes.set(branch, update.versions)];
      const push = async () => {
        await this.#lease.save();
        return pushUpdate(area, destination, branch, update);
      };
      if ((await (client && !destination.isLocal ? client.paced('push', push) : push())) === 'pushed') return 'pushed';
    }
    record.error = 'Someone keeps pushing to the branch. Publish again.';
    return 'blocked';
  }

  /** Records what the branch now has, and brings its pull request in line. */
  async #afterPush({ record, source }: PlannedPart, jobs: Map<string, JobSummary>): Promise<void> {
    const { batch, request, destination } = this.#options.resolved;
    const { base, warnings } = this.#lease.progress;
    const repo = shortDigest(destination.repo);
    if (record.pull && record.pushed?.repo !== repo) {
      warnings.push(`${record.pull.url} was not updated, because it was published to another \`remote\`.`);
      return;
    }
    // Without the forge, there is no telling whether the pull request was merged before this push.
    if (record.pull && !this.#pullRequests) return;
    record.pushed = { repo, changes: source.changes.map(digestOfEdit) };
    if (!this.#pullRequests || !base) return;

    await this.#lease.save();
    const description = this.#context.redact(describePart(batch, record, jobs));
    const { branch, title } = record;
    await this.#pullRequests.openOrUpdate(record, {
      branch,
      base,
      title,
      description,
      isDraft: request.draft ?? false,
    });
  }

  /** Closes the pull request of a part that has left the plan, unless someone has added to it. Its branch stays. */
  async #retire(part: StoredPart): Promise<void> {
    if (part.pull?.state !== 'open') return;
    const tip = await this.#options.resolved.destination.tip(part.branch);
    const isOwn = !tip || new Map(this.#lease.progress.pushes).get(part.branch)?.some(({ head }) => head === tip);
    if (this.#pullRequests && isOwn) await this.#pullRequests.close(part);
    else
      this.#lease.progress.warnings.push(
        `${part.pull.url} is no longer a part, but was left open. Close it when you can.`,
      );
    await this.#lease.save();
  }
}
