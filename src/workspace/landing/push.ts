import { setTimeout as sleep } from 'node:timers/promises';
import { describesDenial, GitError } from '../errors.ts';
import { decode } from '../format.ts';
import type { GitResult } from '../git/git.ts';
import type { Mirror } from '../git/mirror.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import type { Proposal, PushResult, Target } from '../types.ts';

/** Delays while another push holds the branch's lock. That takes milliseconds unless a hook is slow. */
const RETRY_DELAYS_MS = [20, 100, 400];

const CONTENDED = /\.lock': File exists|but expected|reference already exists|\(stale info\)/;
/** The refusals that only a push can meet. */
const REFUSED = /\[remote rejected\]|denied|not enabled|read.only/i;

type Failure = Extract<PushResult, { message: string }>;

/** Pushes a proposal. After a failed push it reads the branch again, because the commit may have arrived anyway. */
export async function push(
  objects: GitObjectStore,
  mirror: Mirror,
  target: Target,
  proposal: Proposal,
): Promise<PushResult> {
  const { header, pack } = decode('proposal', proposal.data);
  const delays = [...RETRY_DELAYS_MS];
  let last: GitResult | undefined;
  try {
    for (;;) {
      const { tip, listing } = await mirror.remote.inspect(target.branch);
      if ((tip ?? target.base_commit) !== header.parent) {
        if (tip) await mirror.fetch(tip);
        return { kind: tip && (await contains(objects, tip, proposal.commit)) ? 'landed' : 'stale' };
      }
      if (last && !(await shouldRetry(last, delays))) return classifyFailure(last);

      const refusal = await mirror.remote.reasonNotToPush(target.branch, listing);
      if (refusal) return { kind: 'refused', message: refusal };
      if (header.merged) await mirror.fetch(header.merged);
      if (!last) await mirror.add(header.parent, pack);
      // The push requires the branch to still be at the commit's parent. A plain push would also succeed on a branch
      // that the user had just reset, and would bring back the commits that they removed.
      last = await mirror.remote.push(objects.dir, target.branch, tip, proposal.commit);
      if (last.code !== 0) continue;
      // A missing marker only causes another fetch, so an error here must not fail the landing.
      await mirror.markComplete(proposal.commit).catch(() => {});
      return { kind: 'landed' };
    }
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    // Waiting does not end a denial. If an earlier push did arrive, the job's next attempt finds its commit.
    const isRefused = describesDenial(error.message) && (!last || classifyFailure(last).kind === 'refused');
    return { kind: isRefused ? 'refused' : 'unknown', message: error.message };
  }
}

async function shouldRetry(failed: GitResult, delays: number[]): Promise<boolean> {
  const delay = delays.shift();
  if (delay === undefined || !CONTENDED.test(outputOf(failed))) return false;
  await sleep(delay);
  return true;
}

export function classifyFailure(failed: GitResult): Failure {
  const message = outputOf(failed);
  const isRefused = !CONTENDED.test(message) && (REFUSED.test(message) || describesDenial(message));
  return { kind: isRefused ? 'refused' : 'unknown', message };
}

function outputOf({ stdout, errorText }: GitResult): string {
  const status = /^!\t.*\t(.*)$/m.exec(stdout.toString())?.[1];
  return status ? `${errorText}\n${status}` : errorText;
}

async function contains(objects: GitObjectStore, tip: string, commit: string): Promise<boolean> {
  // The mirror has the tip's whole history, so a missing commit is not part of it.
  const beyond = await objects.git.text(['rev-list', '--ignore-missing', '--max-count=1', commit, `^${tip}`, '--']);
  return beyond === '' && (await objects.git.tryRun(['cat-file', '-e', commit])).code === 0;
}
