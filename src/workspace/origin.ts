import type { Checkout } from './files/checkout.ts';
import { freshState, type GitState } from './files/git-state.ts';
import type { FileWriter } from './files/private-files.ts';
import type { StartCommit } from './files/working-form.ts';
import { includedFiles } from './files/worktree-include.ts';
import type { SavedState } from './format.ts';
import { EMPTY_TREE } from './git/trees.ts';
import { missingFilters } from './requirements.ts';
import { unpackSnapshot } from './snapshot.ts';
import { Submodules } from './submodules/submodules.ts';
import type { Snapshot, Target } from './types.ts';
import type { WorkArea, WorkAreas } from './work-areas.ts';

/** Where a workspace's commits come from: a result branch, or for a scratch folder one empty commit. */
export interface Origin extends WorkArea {
  /** The commit that the branch began at. */
  base: string;
  /** The folders that the agent's own git reads from. */
  objectDirs: string[];
  /** The commit that new work starts from at this moment. */
  tip(signal?: AbortSignal): Promise<string>;
  /** Brings the objects of a snapshot, and of the commit that it started from, into the store. */
  load(snapshot: Snapshot, signal?: AbortSignal): Promise<SavedState>;
  /** The repository's tags, by ref. */
  tags(signal: AbortSignal): Promise<Map<string, string>>;
  submodulesOf(checkout: Checkout): Submodules | undefined;
  /** What the filters of a commit need that this machine lacks. */
  missingFilters(start: StartCommit): Promise<string[]>;
  /** The files to copy from the user's checkout. */
  included(signal: AbortSignal): Promise<Map<string, FileWriter>>;
  /** The agent's git state before it has done anything. */
  gitStateAt(commit: string): GitState | null;
}

export async function branchOrigin(workAreas: WorkAreas, target: Target, reuse: boolean): Promise<Origin> {
  const area = await workAreas.mirrored(target.repo, target.base_commit, reuse);
  const { mirror } = area;
  const base = target.base_commit;
  return {
    ...area,
    base,
    objectDirs: mirror.objectDirs,
    async tip(signal) {
      const tip = (await mirror.remote.tip(target.branch, signal)) ?? base;
      await mirror.fetch(tip, signal);
      return tip;
    },
    load: (snapshot, signal) => unpackSnapshot(area, snapshot, (start) => mirror.fetch(start, signal)),
    tags: (signal) => mirror.tags(signal),
    included: (signal) => includedFiles(mirror.remote, signal),
    submodulesOf: (checkout) => new Submodules(workAreas, { ...area, base }, checkout),
    missingFilters: ({ commit, entries }) => missingFilters(area, commit, entries),
    gitStateAt: (commit) => freshState(target.branch, commit),
  };
}

export async function scratchOrigin(workAreas: WorkAreas): Promise<Origin> {
  const area = await workAreas.scratch();
  const base = await area.objects.tempCommit(EMPTY_TREE).catch(async (error: unknown) => {
    await area.leasedDir.discard();
    throw error;
  });
  return {
    ...area,
    base,
    objectDirs: [],
    tip: () => Promise.resolve(base),
    load: (snapshot) => unpackSnapshot(area, snapshot),
    tags: () => Promise.resolve(new Map()),
    included: () => Promise.resolve(new Map()),
    submodulesOf: () => undefined,
    missingFilters: () => Promise.resolve([]),
    gitStateAt: () => null,
  };
}
