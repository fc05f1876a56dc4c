import type { Checkout } from './files/checkout.ts';
import { freshState, type GitState } from './files/git-state.ts';
import type { FileWriter } from './files/private-files.ts';
import type { StartCommit } from './files/working-form.ts';
import { includedFiles } from './files/worktree-include.ts';
import type { SavedState } from './format.ts';
import { missingFilters } from './requirements.ts';
import { unpackSnapshot } from './snapshot.ts';
import { Submodules } from './submodules/submodules.ts';
import type { Snapshot, Target } from './types.ts';
import type { WorkArea, WorkAreas } from './work-areas.ts';

/** The source of a workspace's commits: a result branch, or one empty commit for a scratch folder. */
export interface WorkspaceSource extends WorkArea {
  /** The commit that the branch began at. */
  base: string;
  /** The folders that the agent's own git reads from. */
  objectDirs: string[];
  /** Fetches and returns the commit that new work starts from. */
  tip(signal?: AbortSignal): Promise<string>;
  /** Imports the objects of a snapshot and of its start commit. */
  load(snapshot: Snapshot, signal?: AbortSignal): Promise<SavedState>;
  /** Fetches what a workspace opens with: the commit `start` or else the tip, and the repository's tags by ref. */
  checkoutRefs(start: string | undefined, signal: AbortSignal): Promise<{ commit: string; tags: Map<string, string> }>;
  submodulesOf(checkout: Checkout): Submodules | undefined;
  /** Describes each filter that the commit needs and this machine lacks. */
  missingFilters(start: StartCommit): Promise<string[]>;
  /** The files to copy from the user's checkout. */
  included(signal: AbortSignal): Promise<Map<string, FileWriter>>;
  /** The agent's initial git state. */
  gitStateAt(commit: string): GitState | null;
}

export async function branchSource(workAreas: WorkAreas, target: Target, reuse: boolean): Promise<WorkspaceSource> {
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
    async checkoutRefs(savedStart, signal) {
      const start = savedStart ?? target.start_commit;
      const listed = start ? undefined : await mirror.remote.tipAndTags(target.branch, signal);
      const commit = start ?? listed?.tip ?? base;
      await mirror.fetch(commit, signal);
      return { commit, tags: await mirror.tags(signal, listed?.tags) };
    },
    included: (signal) => includedFiles(mirror.remote, signal),
    submodulesOf: (checkout) => new Submodules(workAreas, { ...area, base }, checkout),
    missingFilters: ({ commit, entries }) => missingFilters(area, commit, entries),
    gitStateAt: (commit) => freshState(target.branch, commit),
  };
}

export async function scratchSource(workAreas: WorkAreas): Promise<WorkspaceSource> {
  const area = await workAreas.scratch();
  const writeBase = async () => area.objects.tempCommit(area.objects.writeEmptyTree());
  const base = await writeBase().catch(async (error: unknown) => {
    await area.leasedDir.discard();
    throw error;
  });
  return {
    ...area,
    base,
    objectDirs: [],
    tip: () => Promise.resolve(base),
    load: (snapshot) => unpackSnapshot(area, snapshot),
    checkoutRefs: (start) => Promise.resolve({ commit: start ?? base, tags: new Map() }),
    included: () => Promise.resolve(new Map()),
    submodulesOf: () => undefined,
    missingFilters: () => Promise.resolve([]),
    gitStateAt: () => null,
  };
}
