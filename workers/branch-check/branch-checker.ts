import { messageOf, truncate } from '../../src/jobs/text.ts';
import type { BranchCheck, BranchCheckResult, BranchChecks, LandedWork } from '../../src/store/jobs/branch-checks.ts';
import type { RejectionReason } from '../../src/store/jobs/landings.ts';
import { PushInDoubt } from '../../src/workspace/branches.ts';
import { isUnreachable } from '../../src/workspace/errors.ts';
import { jobLabel, type ReverterContext } from '../../src/workspace/reverter.ts';
import { targetOf } from '../../src/workspace/target.ts';
import type { Target } from '../../src/workspace/types.ts';
import type { MirroredWorkArea } from '../../src/workspace/work-areas.ts';
import { type Comparison, compareWithBranch, isInHistory } from './missing-commits.ts';
import { restoreCommits } from './restore-commits.ts';
import { SharedRuns } from './shared-runs.ts';

export interface BranchCheckerContext extends ReverterContext {
  branchChecks: BranchChecks;
  redact: (text: string) => string;
}

/** What a batch should have on one branch: the `previous` tip that passed a check, and the work of `jobs`. */
interface Expected {
  target: Target;
  previous: string | undefined;
  jobs: LandedWork[];
}

/** How often a check starts over because the branch has moved. */
const MAX_TRIES = 10;
const MAX_MESSAGE_LENGTH = 2000;

const nameOf = ({ repo, branch }: Target): string => `${repo}\0${branch}`;

/**
 * Finds landed work that has gone missing from a batch's branch, as after a force-push. While the batch runs, that work
 * is landed again. After its end the work is only reported, because someone may have removed it on purpose.
 */
export class BranchChecker {
  readonly #context: BranchCheckerContext;
  readonly #restores = new SharedRuns<string | undefined>();
  readonly #checks = new SharedRuns<void>();

  constructor(context: BranchCheckerContext) {
    this.#context = context;
  }

  /**
   * Lands a running batch's missing work on one branch again. Returns a tip that has all its work, or undefined if none
   * has landed. Throws if the repository is away or refuses it.
   */
  restore(batchId: string, target: Target): Promise<string | undefined> {
    return this.#restores.join(`${batchId}\0${nameOf(target)}`, async () => {
      const expected = await this.#read(batchId, target, 'unchecked');
      return expected.previous || expected.jobs.length > 0 ? this.#restoreBranch(batchId, expected) : undefined;
    });
  }

  /** Runs the check that the batch's phase needs, and records its result. */
  check(batchId: string): Promise<void> {
    const { branchChecks, redact } = this.#context;
    const asMessage = (text: string): string => truncate(redact(text), MAX_MESSAGE_LENGTH).toWellFormed();
    return this.#checks.join(batchId, async () => {
      const check = await branchChecks.read(batchId, 'unchecked');
      const result = await this.#checkBranches(batchId, check).then(
        (missing): BranchCheckResult => (missing ? { missing: asMessage(missing) } : {}),
        (error: unknown) => {
          const message = asMessage(`Cannot confirm that the landed work is on its branch. ${messageOf(error)}`);
          return isUnreachable(error) || error instanceof PushInDoubt ? { wait: message } : { failure: message };
        },
      );
      await branchChecks.finish(batchId, check, result);
    });
  }

  /** Returns a description of the work that is missing from a batch that has ended. */
  async #checkBranches(batchId: string, check: BranchCheck): Promise<string> {
    const missing: string[] = [];
    for (const expected of (await this.#byBranch(check)).values()) {
      if (check.phase === 'ended') missing.push(...(await this.#describeMissing(batchId, expected)));
      else if (check.phase === 'ending' || expected.jobs.length > 0) await this.#restoreBranch(batchId, expected);
    }
    return missing.join('\n');
  }

  /** Returns the tip once it has all the work. */
  #restoreBranch(batchId: string, expected: Expected): Promise<string> {
    const { workspaces, branches } = this.#context;
    const { target } = expected;
    return workspaces.withMirrored(target, async (area) => {
      const confirmed = await this.#confirmByHistory(area, batchId, expected);
      if (confirmed) return confirmed;
      return branches.serialize(target, async () => {
        for (let tries = 0; tries < MAX_TRIES; tries++) {
          const tip = await this.#confirmOrRestore(area, batchId, target);
          if (tip) return tip;
        }
        throw new PushInDoubt(`Could not land missing work again, because ${target.branch} keeps moving.`);
      });
    });
  }

  /** Returns the tip in the usual case, in which no history was rewritten. Its cost does not grow with the batch. */
  async #confirmByHistory(
    area: MirroredWorkArea,
    batchId: string,
    { target, previous, jobs }: Expected,
  ): Promise<string | undefined> {
    const tip = await tipOf(area, target);
    const commits = [...(previous ? [previous] : []), ...jobs.flatMap((job) => job.commits)];
    if (!(await isInHistory(area.objects, tip, commits))) return undefined;
    if (tip !== previous || jobs.length > 0)
      await this.#context.branchChecks.recordTip(batchId, target, { commit: tip, previous, jobs });
    return tip;
  }

  /** Returns the tip if nothing was missing. Otherwise the branch must be compared again. */
  async #confirmOrRestore(area: MirroredWorkArea, batchId: string, target: Target): Promise<string | undefined> {
    const { branchChecks, landings } = this.#context;
    const { tip, missing, unavailable, isWhole } = await this.#compare(area, batchId, target);
    if (isWhole) return tip;
    const restored = await restoreCommits(area, target, tip, missing);
    if (!restored) return undefined;
    await branchChecks.replaceCommits(batchId, restored.replacements, { isRestored: true });
    for (const [job, files] of restored.conflicts)
      await landings.reject(
        job,
        'undone',
        rejectionOf(job, 'merge_conflict', `conflicts with it in ${files.join(', ')}`),
      );
    for (const job of unavailable)
      await landings.reject(
        job,
        'undone',
        rejectionOf(job, 'landing_failed', 'its commit is gone from the repository'),
      );
    return undefined;
  }

  /** Compares the branch with the batch's work commit by commit, and records its tip if nothing is missing. */
  async #compare(
    area: MirroredWorkArea,
    batchId: string,
    target: Target,
  ): Promise<Comparison & Expected & { tip: string; isWhole: boolean }> {
    const { branchChecks } = this.#context;
    // The jobs are read before the tip. Otherwise one that lands in between would seem to be missing.
    const [unchecked, all] = [await this.#read(batchId, target, 'unchecked'), await this.#read(batchId, target, 'all')];
    const tip = await tipOf(area, target);
    const isRewritten = !unchecked.previous || !(await isInHistory(area.objects, tip, [unchecked.previous]));
    const expected = isRewritten ? all : unchecked;

    const comparison = await compareWithBranch(area, { base: target.base_commit, tip }, expected.jobs);
    const isWhole = jobsMissingIn(comparison).length === 0;
    if (isWhole) await branchChecks.recordTip(batchId, target, { ...expected, commit: tip });
    await branchChecks.replaceCommits(batchId, comparison.replacements, { isRestored: false });
    return { ...comparison, ...expected, tip, isWhole };
  }

  #describeMissing(batchId: string, expected: Expected): Promise<string[]> {
    const { workspaces, branchChecks } = this.#context;
    const { target } = expected;
    return workspaces.withMirrored(target, async (area) => {
      if (await this.#confirmByHistory(area, batchId, expected)) return [];
      const compared = await this.#compare(area, batchId, target);
      if (compared.isWhole) return [];
      const missing = jobsMissingIn(compared);
      if (await this.#isMerged(area, compared)) {
        await branchChecks.recordTip(batchId, target, { ...compared, commit: undefined });
        return [];
      }
      return [
        `The work of ${missing.length} of ${compared.jobs.length} landed jobs is missing from ${target.branch}. ` +
          `To land it again, which calls no model, choose "Verify again" in the dashboard or run \`sluice retry ${batchId}\`. ` +
          `The jobs: ${missing.map(jobLabel).join(', ')}`,
      ];
    });
  }

  /** Whether the work is on the base branch or on the repository's HEAD. Its own branch is then no longer needed. */
  async #isMerged(area: MirroredWorkArea, { target, jobs }: Expected): Promise<boolean> {
    const { base = 'HEAD' } = (await this.#context.jobs.get(jobs[0]?.id ?? '')) ?? {};
    const { ids } = await area.mirror.remote.list();
    for (const tip of new Set([ids.get('HEAD'), ids.get(`refs/heads/${base}`), ids.get(`refs/remotes/${base}`)])) {
      if (!tip || tip === target.base_commit) continue;
      await area.mirror.fetch(tip);
      if (jobsMissingIn(await compareWithBranch(area, { base: target.base_commit, tip }, jobs)).length === 0)
        return true;
    }
    return false;
  }

  async #read(batchId: string, target: Target, jobs: 'unchecked' | 'all'): Promise<Expected> {
    const branches = await this.#byBranch(await this.#context.branchChecks.read(batchId, jobs));
    return branches.get(nameOf(target)) ?? { target, previous: undefined, jobs: [] };
  }

  /** The jobs of one batch need not share a branch. */
  async #byBranch({ tips, jobs }: BranchCheck): Promise<Map<string, Expected>> {
    const branches = new Map<string, Expected>(
      tips.map(({ commit, ...target }) => [nameOf(target), { target, previous: commit, jobs: [] }]),
    );
    for (const job of jobs) {
      const target = targetOf((await this.#context.jobs.get(job.id)) ?? {});
      if (!target) continue;
      const expected = branches.get(nameOf(target)) ?? { target, previous: undefined, jobs: [] };
      branches.set(nameOf(target), expected);
      expected.jobs.push(job);
    }
    return branches;
  }
}

async function tipOf({ mirror }: MirroredWorkArea, { branch, base_commit }: Target): Promise<string> {
  const tip = (await mirror.remote.tip(branch)) ?? base_commit;
  await mirror.fetch(tip);
  return tip;
}

const jobsMissingIn = ({ missing, unavailable }: Comparison): LandedWork[] => [
  ...new Set([...missing.map(({ job }) => job), ...unavailable]),
];

/** A job's saved files hold only the work of its last commit. With one commit, its agent has nothing to redo. */
const rejectionOf = (
  { commits }: LandedWork,
  reason: RejectionReason['reason'],
  obstacle: string,
): RejectionReason => ({
  reason,
  message: `The job's work was removed from its branch, and ${truncate(obstacle, MAX_MESSAGE_LENGTH)}. Retry the job to land it from its saved files.`,
  note:
    commits.length > 1
      ? 'Your work was removed from the branch, and your workspace has only your latest changes. Redo what is missing, and give your final answer again.'
      : '',
});
