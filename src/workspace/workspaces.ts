import { resolve } from 'node:path';
import type { CommitSettings } from '../jobs/fields/commits.ts';
import { Committer } from './git/committer.ts';
import { type OperatorEnv, privateGit } from './git/environment.ts';
import { Remote } from './git/remote.ts';
import { push } from './landing/push.ts';
import { diffOfCommits, prepareRevert, revertConflicts, snapshotWithout } from './landing/revert.ts';
import { extractWork } from './landing/work.ts';
import { readTree, type WithGit } from './read-tree.ts';
import { unmetRequirements } from './requirements.ts';
import { resolveTarget } from './resolve.ts';
import type { Target, Workspaces } from './types.ts';
import { type MirroredWorkArea, WorkAreas } from './work-areas.ts';
import { GitWorkspace } from './workspace.ts';
import { branchSource, scratchSource } from './workspace-source.ts';

export interface WorkspacesOptions {
  /** A folder for mirrors and workspaces. It is made when first needed. */
  dir: string;
  /** The operator's environment. Only what git needs to reach a repository is taken from it. */
  env: OperatorEnv;
  maxSnapshotBytes: number;
  commits?: CommitSettings;
}

export function createWorkspaces({
  dir,
  env,
  maxSnapshotBytes,
  commits: commitSettings = { sign: false },
}: WorkspacesOptions): Workspaces {
  const git = privateGit(env);
  const workAreas = new WorkAreas(resolve(dir), env, git, new Committer(commitSettings, env));
  const sourceOf = (target: Target | undefined, { reuse }: { reuse: boolean }) =>
    target ? branchSource(workAreas, target, reuse) : scratchSource(workAreas);
  const withMirrored = <T>(target: Target, use: (area: MirroredWorkArea) => Promise<T>) =>
    workAreas.withMirrored(target.repo, target.base_commit, use);

  const open: Workspaces['open'] = async (target, snapshot, signal) => {
    signal.throwIfAborted();
    return GitWorkspace.open(await sourceOf(target, { reuse: true }), snapshot, maxSnapshotBytes, signal);
  };

  return {
    resolve: (request) => resolveTarget({ env, git, workAreas }, request),

    readTree(target) {
      const { localGit } = new Remote(target.repo, env);
      const throughMirror: WithGit = (use) =>
        withMirrored(target, async ({ objects, mirror }) => {
          await mirror.fetch(target.base_commit);
          return use(objects.git);
        });
      return readTree(localGit ? (use) => use(localGit) : throughMirror, target.base_commit);
    },

    unmetRequirements: (target, signal) =>
      withMirrored(target, (area) => unmetRequirements(workAreas, area, target.base_commit, signal)),

    open,

    async openWithout(target, commits, at, signal) {
      const { snapshot, tip } = await withMirrored(target, (area) =>
        snapshotWithout(area, target, { commits, at }, signal),
      );
      return { workspace: await open(target, snapshot, signal), tip };
    },

    push: (target, proposal) => withMirrored(target, ({ objects, mirror }) => push(objects, mirror, target, proposal)),

    prepareRevert: (target, commits, info) =>
      withMirrored(target, (area) => prepareRevert(area, target, commits, info)),

    revertConflicts: (target, commits) => withMirrored(target, (area) => revertConflicts(area, target, commits)),

    diffOfCommits: (target, commits) => withMirrored(target, (area) => diffOfCommits(area, target, commits)),

    async diff(target, snapshot) {
      const source = await sourceOf(target, { reuse: false });
      try {
        const saved = await source.load(snapshot);
        const { tree } = await extractWork(source, saved);
        return await source.objects.git.bytes([
          'diff-tree',
          '--patch',
          '--binary',
          '--find-renames',
          saved.start,
          tree,
        ]);
      } finally {
        await source.leasedDir.discard();
      }
    },

    withMirrored,

    sweep: (unusedMs) => workAreas.sweep(unusedMs),
  };
}
