import type { Batch } from '../jobs/job.ts';
import type { StoredPart, StoredPull } from '../store/publication-records.ts';
import { shortDigest } from './digest.ts';
import { ForgeError, ignoreNotFound } from './errors.ts';
import type { NewPull, Pull, Pulls } from './forges/forge.ts';
import type { Project } from './request.ts';

/** Allows for a forge whose clock is behind. */
const CLOCK_SKEW_MS = 24 * 3_600_000;

/** Keeps one batch's pull requests in one project. Each method updates the part's `pull`, and is safe to repeat. */
export class PullRequests {
  readonly #pulls: Pulls;
  readonly #project: Project;
  readonly #batch: Batch;

  constructor(pulls: Pulls, project: Project, batch: Batch) {
    this.#pulls = pulls;
    this.#project = project;
    this.#batch = batch;
  }

  /** Reads the part's pull request. It also finds one that was opened just before a crash, and so was never saved. */
  async refresh(part: StoredPart): Promise<void> {
    if (part.pull && !this.#isHere(part.pull)) part.pull = undefined;
    if (part.pull?.state === 'merged' || !part.pushed) return;
    const known = part.pull && (await this.#pulls.read(part.pull.number).catch(ignoreNotFound));
    this.#record(part, known ?? (await this.#find(part.branch)));
  }

  /** Opens the pull request, or updates its description. People may change its title and base, so those are left. */
  async openOrUpdate(part: StoredPart, wanted: NewPull): Promise<void> {
    const digest = shortDigest(wanted.description);
    const { pull } = part;
    if (!pull) this.#record(part, await this.#open(wanted), digest);
    else if (pull.state === 'open' && pull.description_digest !== digest)
      this.#record(part, await this.#pulls.describe(pull.number, wanted.description), digest);
  }

  async close(part: StoredPart): Promise<void> {
    if (part.pull?.state === 'open') this.#record(part, await this.#pulls.close(part.pull.number));
  }

  async #open(wanted: NewPull): Promise<Pull> {
    try {
      return await this.#pulls.create(wanted);
    } catch (error) {
      // A forge refuses a second pull request from a branch, but GitHub's 422 can also mean other faults.
      const mayExist = error instanceof ForgeError && (error.status === 409 || error.status === 422);
      const existing = mayExist ? await this.#find(wanted.branch) : undefined;
      if (!existing) throw error;
      return existing;
    }
  }

  /** An earlier batch may have had a branch of the same name, so one that has ended must name this batch. */
  async #find(branch: string): Promise<Pull | undefined> {
    const { id, created_at } = this.#batch;
    const found = await this.#pulls.from(branch, new Date(Date.parse(created_at) - CLOCK_SKEW_MS));
    return found.find(({ state }) => state === 'open') ?? found.find(({ description }) => description.includes(id));
  }

  #isHere({ forge, project }: StoredPull): boolean {
    return forge === this.#project.forge.name && project === this.#project.path;
  }

  #record(part: StoredPart, pull: Pull | undefined, descriptionDigest = part.pull?.description_digest): void {
    const { forge, path } = this.#project;
    part.pull = pull && {
      forge: forge.name,
      project: path,
      number: pull.number,
      url: pull.url,
      state: pull.state,
      description_digest: descriptionDigest,
    };
  }
}
