import { createHash } from 'node:crypto';
import { freshState, type GitState } from './files/git-state.ts';
import { includedFiles } from './files/included.ts';
import type { Maker } from './files/private-files.ts';
import { decode, type Saved } from './format.ts';
import { formatOf } from './git/git-dir.ts';
import type { Site, Sites } from './sites.ts';
import type { Snapshot, Target } from './types.ts';

const EMPTY_TREE = createHash('sha1').update('tree 0\0').digest('hex');

/** Where a workspace's commits come from: a result branch, or for a scratch folder one empty commit. */
export interface Origin extends Site {
  /** The commit that the branch began at. */
  base: string;
  /** The commit that new work starts from at this moment. */
  tip(signal?: AbortSignal): Promise<string>;
  /** Brings the objects of a snapshot, and of the commit that it started from, into the store. */
  load(snapshot: Snapshot, signal?: AbortSignal): Promise<Saved>;
  /** The files to copy from the user's checkout. */
  included(signal: AbortSignal): Promise<Map<string, Maker>>;
  /** The agent's git state before it has done anything. */
  gitStateAt(commit: string): GitState | null;
}

export async function branchOrigin(sites: Sites, target: Target, reuse: boolean): Promise<Origin> {
  const { slot, store, mirror } = await sites.mirrored(target.repo, formatOf(target.base_commit), reuse);
  return {
    slot,
    store,
    base: target.base_commit,
    async tip(signal) {
      const tip = (await mirror.remote.tip(target.branch, signal)) ?? target.base_commit;
      await mirror.fetch(tip, signal);
      return tip;
    },
    async load(snapshot, signal) {
      const { header, pack } = decode('snapshot', snapshot.data);
      await mirror.fetch(header.start, signal);
      await store.unpack(pack);
      return header;
    },
    included: (signal) => includedFiles(mirror.remote, signal),
    gitStateAt: (commit) => freshState(target.branch, commit),
  };
}

export async function scratchOrigin(sites: Sites): Promise<Origin> {
  const { slot, store } = await sites.scratch();
  const base = await store.wrap(EMPTY_TREE).catch(async (error: unknown) => {
    await slot.discard();
    throw error;
  });
  return {
    slot,
    store,
    base,
    tip: () => Promise.resolve(base),
    async load(snapshot) {
      const { header, pack } = decode('snapshot', snapshot.data);
      await store.unpack(pack);
      return header;
    },
    included: () => Promise.resolve(new Map()),
    gitStateAt: () => null,
  };
}
