import { resolve } from 'node:path';
import { type OperatorEnv, privateGit } from './git/environment.ts';
import { formatOf } from './git/git-dir.ts';
import { ensureBranch, push } from './landing/push.ts';
import { workIn } from './landing/work.ts';
import { branchOrigin, scratchOrigin } from './origin.ts';
import { resolveTarget } from './resolve.ts';
import { type MirroredSite, Sites } from './sites.ts';
import type { Target, Workspaces } from './types.ts';
import { GitWorkspace } from './workspace.ts';

export interface WorkspacesOptions {
  /** A folder for mirrors and workspaces. It is made when first needed. */
  dir: string;
  /** The operator's environment. Only what git needs to reach a repository is taken from it. */
  env: OperatorEnv;
  maxSnapshotBytes: number;
}

export function createWorkspaces({ dir, env, maxSnapshotBytes }: WorkspacesOptions): Workspaces {
  const git = privateGit(env);
  const sites = new Sites(resolve(dir), env, git);
  const originOf = (target: Target | undefined, { reuse }: { reuse: boolean }) =>
    target ? branchOrigin(sites, target, reuse) : scratchOrigin(sites);
  const visit = <T>(target: Target, use: (site: MirroredSite) => Promise<T>) =>
    sites.visit(target.repo, formatOf(target.base_commit), use);

  return {
    resolve: (request) => resolveTarget({ env, git, sites }, request),

    async open(target, snapshot, signal) {
      signal.throwIfAborted();
      return GitWorkspace.open(await originOf(target, { reuse: true }), snapshot, maxSnapshotBytes, signal);
    },

    push: (target, proposal) => visit(target, ({ store, mirror }) => push(store, mirror, target, proposal)),

    ensureBranch: (target) => visit(target, ({ store, mirror }) => ensureBranch(store, mirror, target)),

    async diff(target, snapshot) {
      const origin = await originOf(target, { reuse: false });
      try {
        const saved = await origin.load(snapshot);
        const { tree } = await workIn(origin.store, saved);
        return await origin.store.git.bytes(['diff-tree', '--patch', '--binary', '--find-renames', saved.start, tree]);
      } finally {
        await origin.slot.discard();
      }
    },

    sweep: (unusedMs) => sites.sweep(unusedMs),
  };
}
