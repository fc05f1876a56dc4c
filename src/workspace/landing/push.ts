import { setTimeout as sleep } from 'node:timers/promises';
import { GitError } from '../errors.ts';
import { decode } from '../format.ts';
import type { Result } from '../git/git.ts';
import type { Mirror } from '../git/mirror.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import type { Proposal, Pushed, Target } from '../types.ts';

/** Pauses while another push holds the branch's lock, which it does for milliseconds unless a hook is slow. */
const PAUSES_MS = [20, 100, 400];

const CONTENDED = /\.lock': File exists|but expected|reference already exists|\(stale info\)/;
const REFUSED =
  /\[remote rejected\]|denied|not enabled|read.only|Authentication failed|could not read Username|: 40[13]\b/i;

type Failure = Extract<Pushed, { message: string }>;

/** The push's own report is never taken for a loss: only the branch can say whether the commit arrived. */
export async function push(store: GitObjectStore, mirror: Mirror, target: Target, proposal: Proposal): Promise<Pushed> {
  const { header, pack } = decode('proposal', proposal.data);
  const pauses = [...PAUSES_MS];
  let last: Result | undefined;
  try {
    for (;;) {
      const { tip, listing } = await mirror.remote.inspect(target.branch);
      if ((tip ?? target.base_commit) !== header.parent) {
        if (tip) await mirror.fetch(tip);
        return { kind: tip && (await contains(store, tip, proposal.commit)) ? 'landed' : 'outrun' };
      }
      if (last && !(await shouldRetry(last, pauses))) return explain(last);

      const objection = await mirror.remote.objectionTo(target.branch, listing);
      if (objection) return { kind: 'refused', message: objection };
      if (!last) await mirror.add(header.parent, pack);
      // The branch is at the commit's parent and must still be, so this is a fast-forward. A plain push would also
      // succeed on a branch that the user had just reset, and bring back what they took off it.
      last = await mirror.remote.push(store.dir, target.branch, tip, proposal.commit);
      if (last.code !== 0) continue;
      // Without the mark the commit is merely fetched again, and that must not cast doubt on a landing.
      await mirror.mark(proposal.commit).catch(() => {});
      return { kind: 'landed' };
    }
  } catch (error) {
    if (error instanceof GitError) return { kind: 'unknown', message: error.message };
    throw error;
  }
}

async function shouldRetry(failed: Result, pauses: number[]): Promise<boolean> {
  const pause = pauses.shift();
  if (pause === undefined || !CONTENDED.test(report(failed))) return false;
  await sleep(pause);
  return true;
}

function explain(failed: Result): Failure {
  const message = report(failed);
  return { kind: !CONTENDED.test(message) && REFUSED.test(message) ? 'refused' : 'unknown', message };
}

function report({ stdout, complaint }: Result): string {
  const verdict = /^!\t.*\t(.*)$/m.exec(stdout.toString())?.[1];
  return verdict ? `${complaint}\n${verdict}` : complaint;
}

async function contains(store: GitObjectStore, tip: string, commit: string): Promise<boolean> {
  // All of the tip's history is here, so a commit that is missing is not part of it.
  const beyond = await store.git.text(['rev-list', '--ignore-missing', '--max-count=1', commit, `^${tip}`, '--']);
  return beyond === '' && (await store.git.attempt(['cat-file', '-e', commit])).code === 0;
}
