import { messageOf } from '../jobs/text.ts';
import type { Landing, Landings } from '../store/jobs/landings.ts';
import type { Target, Workspaces } from './types.ts';

/** The outcome of a push is unknown. The pending landing is kept, and blocks the branch until the outcome is known. */
export class PushInDoubt extends Error {}

/** The repository rejected a job's commit. */
export class PushRefused extends Error {}

/** Pushes every commit that Sluice makes to its result branch. */
export class Branches {
  readonly #landings: Landings;
  readonly #workspaces: Workspaces;
  /**
   * The last queued task of each branch in this process. Concurrent landings would only force each other to merge
   * again.
   */
  readonly #queues = new Map<string, Promise<unknown>>();

  constructor(landings: Landings, workspaces: Workspaces) {
    this.#landings = landings;
    this.#workspaces = workspaces;
  }

  serialize<Result>({ repo, branch }: Target, work: () => Promise<Result>): Promise<Result> {
    const name = `${repo}\0${branch}`;
    const result = (this.#queues.get(name) ?? Promise.resolve()).then(work);
    const last: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.#queues.get(name) === last && this.#queues.delete(name));
    this.#queues.set(name, last);
    return result;
  }

  /**
   * Pushes the branch's pending commits, whichever job proposed them. With `untilLanded`, stops as soon as that job has
   * landed and returns its landing. Throws `PushRefused` only for a commit of the job `throwIfRefused`.
   */
  async pushPending(
    target: Target,
    { untilLanded = '', throwIfRefused = untilLanded }: { untilLanded?: string; throwIfRefused?: string } = {},
  ): Promise<Landing | undefined> {
    for (;;) {
      const { landed, pending } = await this.#landings.status(untilLanded, target);
      if (!pending) return landed;

      const pushed = await this.#workspaces
        .push(target, pending)
        .catch((error: unknown) => ({ kind: 'unknown' as const, message: messageOf(error) }));
      if (pushed.kind === 'unknown')
        throw new PushInDoubt(`Cannot tell whether a push to ${target.branch} arrived. ${pushed.message}`);
      await this.#landings.close(target, pending.commit, pushed.kind === 'landed');
      if (pushed.kind === 'refused' && pending.jobId === throwIfRefused) throw new PushRefused(pushed.message);
    }
  }
}
