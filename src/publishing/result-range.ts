import type { GitObjectStore } from '../workspace/git/object-store.ts';
import type { RefListing } from '../workspace/git/remote.ts';
import type { CommitRange } from '../workspace/landing/message.ts';
import type { MirroredWorkArea } from '../workspace/work-areas.ts';
import { PublishError } from './errors.ts';
import type { ResultTarget } from './jobs.ts';

export interface BaseBranch {
  name: string;
  tip: string;
}

/** Finds the branch that `base` names now. Undefined for a tag, a commit id, the result branch or one of its parts. */
export function findBaseBranch({ ids, symrefs }: RefListing, target: ResultTarget): BaseBranch | undefined {
  const { base = 'HEAD', branch } = target;
  const spellings = [base, `refs/heads/${base}`, `refs/remotes/${base}`, base.replace(/^origin\//, 'refs/heads/')];
  const ref = spellings.find((spelling) => ids.has(spelling)) ?? '';
  const name = /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(symrefs.get(ref) ?? ref)?.[1];
  const tip = ids.get(ref);
  return name && tip && !`${name}-`.startsWith(`${branch}-`) ? { name, tip } : undefined;
}

/**
 * Fetches the result branch, and returns its tip with the newest commit of the base that it contains. The difference
 * between the two is the batch's whole change. Undefined if nothing has landed.
 */
export async function fetchResultRange(area: MirroredWorkArea, target: ResultTarget): Promise<CommitRange | undefined> {
  const { objects, mirror } = area;
  const tip = await mirror.tip(target.branch);
  if (!tip) return undefined;
  await mirror.fetch(target.base_commit);
  const known = [target.base_commit, ...(await newerBaseCommits(area, target, tip))];
  const { code, stdout } = await objects.git.tryRun(['merge-base', tip, ...known]);
  if (code !== 0) throw new PublishError(`${target.branch} shares no history with its base, ${target.base_commit}.`);
  const base = stdout.toString().trim();
  await mirror.fetch(base);
  return { base, tip };
}

/** The commits of the base branch that have been merged into the result branch, or that it has been rebased onto. */
async function newerBaseCommits(
  { objects, mirror }: MirroredWorkArea,
  target: ResultTarget,
  tip: string,
): Promise<string[]> {
  const parentsOf = (filter: string) =>
    objects.git.text(['log', '--first-parent', '--format=%P', filter, tip, `^${target.base_commit}`, '--']);
  const merged = (await parentsOf('--merges')).match(/(?<= )\w+/g) ?? [];
  const beforeFirstJob = (await parentsOf('--grep=^Sluice-Job: ')).split('\n').at(-1)?.split(' ')[0];
  const candidates = [...merged, beforeFirstJob || target.base_commit].filter((id) => id !== target.base_commit);
  const baseBranch = candidates.length > 0 && findBaseBranch(await mirror.remote.list(), target);
  if (!baseBranch) return [];
  await mirror.fetch(baseBranch.tip);
  const outsideBase = new Set((await objects.git.text(['rev-list', tip, `^${baseBranch.tip}`, '--'])).split('\n'));
  return candidates.filter((commit) => !outsideBase.has(commit));
}

/** False also if the ancestor is not in the store. */
export const isAncestor = async (objects: GitObjectStore, ancestor: string, commit: string): Promise<boolean> =>
  ancestor === commit || (await objects.git.tryRun(['merge-base', '--is-ancestor', ancestor, commit])).code === 0;
