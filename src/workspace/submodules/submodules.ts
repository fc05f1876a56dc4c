import { join } from 'node:path';
import { BadTarget, GitError } from '../errors.ts';
import { AgentGit } from '../files/agent-git.ts';
import { Checkout } from '../files/checkout.ts';
import { confine } from '../files/confine.ts';
import { readable, remove } from '../files/disk.ts';
import { detachedState } from '../files/git-state.ts';
import { type Edit, editOf, idOf, isSubmodule } from '../git/trees.ts';
import type { MirroredSite, Sites } from '../sites.ts';
import { type Superproject, submoduleSources } from './sources.ts';

/**
 * The submodules of one checkout, at any depth. Their files are there to read and to build with. A change to them
 * cannot land, because it would need a commit in another repository, so it is undone.
 */
export class Submodules {
  readonly #sites: Sites;
  readonly #superproject: Superproject;
  readonly #checkout: Checkout;
  /** By path. */
  readonly #open = new Map<string, Submodule>();
  /** Why each of the others is empty, by path. */
  readonly #failures = new Map<string, string>();

  constructor(sites: Sites, superproject: Superproject, checkout: Checkout) {
    this.#sites = sites;
    this.#superproject = superproject;
    this.#checkout = checkout;
  }

  /** The folders that the submodules' own git dirs read from. */
  get borrows(): string[] {
    return [...this.#open.values()].flatMap((submodule) => submodule.borrows);
  }

  /** Why each submodule that could not be fetched is empty, by path. */
  get failures(): [path: string, why: string][] {
    const nested = [...this.#open].flatMap(([path, { submodules }]) =>
      submodules.failures.map(([inner, why]): [string, string] => [`${path}/${inner}`, why]),
    );
    return [...this.#failures, ...nested];
  }

  /**
   * Checks out each submodule at the commit that the checkout's start gives it. One that cannot be fetched stays empty,
   * as it does in a clone, since many jobs do not need it.
   */
  async update(signal?: AbortSignal): Promise<void> {
    const entries = [...this.#checkout.start.entries].filter(([, entry]) => isSubmodule(entry));
    const wanted = new Map(entries.map(([path, entry]) => [path, idOf(entry)]));
    for (const [path, submodule] of this.#open) {
      if (wanted.get(path) === submodule.commit) continue;
      this.#open.delete(path);
      await submodule.close();
    }
    const paths = [...wanted.keys()].filter((path) => !this.#open.has(path) && !this.#failures.has(path));
    if (paths.length === 0) return;

    for (const [path, repos] of await submoduleSources(this.#superproject, paths)) {
      const commit = wanted.get(path) ?? '';
      const site = await fetchSubmodule(this.#sites, repos, commit, signal);
      if (typeof site === 'string') this.#failures.set(path, site);
      else await this.#add(path, site, commit, signal);
    }
  }

  /** Keeps what `setup` wrote in them, for as long as the workspace is open. */
  async markSetUp(): Promise<void> {
    await this.#each((submodule) => submodule.markSetUp());
  }

  /** Undoes every change in them, and returns the paths that had one. */
  undoChanges(): Promise<string[]> {
    return this.#each((submodule) => submodule.undoChanges());
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((submodule) => submodule.close()));
  }

  async #add(path: string, site: MirroredSite, commit: string, signal?: AbortSignal): Promise<void> {
    const submodule = new Submodule(this.#sites, site, join(this.#checkout.root, readable(path)), commit);
    this.#open.set(path, submodule);
    await this.#checkout.makeFolder(path);
    await submodule.checkOut(signal);
  }

  async #each(action: (submodule: Submodule) => Promise<string[] | void>): Promise<string[]> {
    const paths: string[] = [];
    for (const [path, submodule] of this.#open) {
      // The agent may have put a link in the folder's place, and it must not be followed.
      await this.#checkout.makeFolder(path);
      for (const inner of (await action(submodule)) ?? []) paths.push(`${path}/${inner}`);
    }
    return paths;
  }
}

class Submodule {
  readonly commit: string;
  readonly submodules: Submodules;
  readonly #site: MirroredSite;
  readonly #checkout: Checkout;
  readonly #agentGit: AgentGit;
  #residue: Edit[] = [];

  constructor(sites: Sites, site: MirroredSite, root: string, commit: string) {
    this.commit = commit;
    this.#site = site;
    this.#checkout = new Checkout(site, root, join(site.slot.path, 'index'));
    this.#agentGit = new AgentGit(site, this.#checkout, 0);
    this.submodules = new Submodules(sites, { ...site, base: commit }, this.#checkout);
  }

  get borrows(): string[] {
    return [...this.#site.mirror.borrows, ...this.submodules.borrows];
  }

  async checkOut(signal?: AbortSignal): Promise<void> {
    await remove(this.#checkout.root);
    await this.#checkout.begin(this.commit, signal);
    this.#agentGit.tags = await this.#site.mirror.tags(signal);
    await this.#agentGit.write(detachedState(this.commit), true);
    await this.submodules.update(signal);
  }

  async markSetUp(): Promise<void> {
    const { tree } = await this.#checkout.read(this.#tracked());
    this.#residue = (await this.#site.store.changes(this.commit, tree)).map(editOf);
    await this.submodules.markSetUp();
  }

  async undoChanges(): Promise<string[]> {
    const bounds = { start: this.commit, residue: this.#residue, tracked: this.#tracked(), allows: () => false };
    const { undone } = await confine(this.#site.store, this.#checkout, bounds);
    if (undone.size > 0) await this.#agentGit.write(detachedState(this.commit));
    return [...undone, ...(await this.submodules.undoChanges())];
  }

  async close(): Promise<void> {
    await this.submodules.close();
    await this.#site.slot.discard();
  }

  #tracked(): Set<string> {
    return new Set(this.#checkout.start.entries.keys());
  }
}

/** A site whose mirror has `commit`, from the first of `repos` that gives it. Otherwise the reason why none did. */
export async function fetchSubmodule(
  sites: Sites,
  repos: string[],
  commit: string,
  signal?: AbortSignal,
): Promise<MirroredSite | string> {
  let why = '.gitmodules gives no URL for it that Sluice may use.';
  for (const repo of repos) {
    let site: MirroredSite | undefined;
    try {
      site = await sites.mirrored(await sites.normalise(repo), commit, false);
      // A listing gives up on a silent host within seconds, and a fetch only after half an hour.
      if (!(await site.mirror.has(commit))) await site.mirror.remote.tip('HEAD', signal);
      await site.mirror.fetch(commit, signal);
      return site;
    } catch (error) {
      await site?.slot.discard();
      if (!(error instanceof GitError || error instanceof BadTarget)) throw error;
      why = error.message;
    }
  }
  return why;
}
