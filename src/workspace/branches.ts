import { messageOf } from '../jobs/text.ts';
import type { Landing, Landings } from '../store/jobs/landings.ts';
import type { Target, Workspaces } from './types.ts';

/** Nobody can tell whether a push arrived. Its record stays, so the branch takes nothing else until someone can. */
export class PushInDoubt extends Error {}

/** The repository would not take a job's commit. */
export class PushRefused extends Error {}

/** The way to the result branches, for every commit that Sluice makes. */
export class Branches {
  readonly #landings: Landings;
  readonly #workspaces: Workspaces;
  /** By branch, the last in line for it in this process. Racing would only have them merge again and again. */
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
   * Pushes whatever is pending on the branch, whoever proposed it. With `lander`, it stops as soon as that job has
   * landed, and returns its landing. A refusal is thrown only if the commit was for `caresAbout`.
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
