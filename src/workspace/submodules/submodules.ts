import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { GitError } from '../errors.ts';
import { AgentGit } from '../files/agent-git.ts';
import { Checkout } from '../files/checkout.ts';
import { addPermissions, decodePath, diskPath, type Path, remove, statOf } from '../files/disk.ts';
import { enforceScope } from '../files/enforce-scope.ts';
import { detachedState } from '../files/git-state.ts';
import type { OuterIgnores } from '../files/scan.ts';
import type { StartCommit } from '../files/working-form.ts';
import type { Mirror } from '../git/mirror.ts';
import { type Edit, EMPTY_TREE, editOf, idOf, isSubmodule } from '../git/trees.ts';
import type { MirroredWorkArea, WorkArea, WorkAreas } from '../work-areas.ts';
import { GitmodulesCheck } from './gitmodules.ts';
import { fetchSubmodule, type Superproject, submoduleSources } from './sources.ts';
import { ignoredBySuperproject } from './superproject-ignores.ts';

/**
 * The submodules of one checkout, at any depth. Agents can read and build them. Changes to them are undone, because
 * landing one would need a commit in another repository.
 */
export class Submodules {
  readonly #workAreas: WorkAreas;
  readonly #superproject: Superproject;
  readonly #checkout: Checkout;
  readonly #outerIgnores: OuterIgnores | undefined;
  readonly #gitmodulesCheck: GitmodulesCheck;
  /** By path. */
  readonly #open = new Map<string, Submodule>();
  /** The error of each submodule that could not be checked out, by path. */
  readonly #failures = new Map<string, string>();

  constructor(workAreas: WorkAreas, superproject: Superproject, checkout: Checkout, outerIgnores?: OuterIgnores) {
    this.#workAreas = workAreas;
    this.#superproject = superproject;
    this.#checkout = checkout;
    this.#outerIgnores = outerIgnores;
    this.#gitmodulesCheck = new GitmodulesCheck(superproject.objects.git, checkout.root);
  }

  get paths(): Iterable<string> {
    return this.#open.keys();
  }

  /** The folders that the submodules' own git dirs read from. */
  get objectDirs(): string[] {
    return [...this.#open.values()].flatMap((submodule) => submodule.objectDirs);
  }

  /** The same as `#failures`, including nested submodules. */
  get failures(): [path: string, reason: string][] {
    const nested = [...this.#open].flatMap(([path, { submodules }]) =>
      (submodules?.failures ?? []).map(([inner, reason]): [string, string] => [`${path}/${inner}`, reason]),
    );
    return [...this.#failures, ...nested];
  }

  /** Removes the submodules that `start` deletes or updates. Otherwise their files would count as the job's changes. */
  async removeOutdated({ entries }: StartCommit): Promise<void> {
    for (const [path, submodule] of this.#open) {
      if (entries.get(path) === `160000 ${submodule.commit}`) continue;
      this.#open.delete(path);
      this.#failures.delete(path);
      await submodule.close();
      await this.#emptyFolder(path);
    }
  }

  /**
   * Checks out each missing submodule at the commit that the checkout's start gives it. One that cannot be checked out
   * stays empty, as it does in a clone, since many jobs do not need it.
   */
  async update(signal?: AbortSignal): Promise<void> {
    const wanted = new Map<string, string>();
    this.#checkout.start.entries.forEach((entry, path) => {
      if (isSubmodule(entry) && !this.#open.has(path)) wanted.set(path, idOf(entry));
    });
    if (wanted.size === 0) return;
    const sources = await submoduleSources(this.#superproject, [...wanted.keys()]);

    for (const [path, commit] of wanted) {
      const repos = sources.get(path);
      const failure = repos && (await this.#tryToAdd(path, repos, commit, signal));
      if (failure) this.#failures.set(path, failure);
      if (failure || !repos) await this.#add(path, await this.#workAreas.scratch(), commit, signal);
    }
  }

  /** Records the changes that `setup` made in the submodules, so that `undoChanges` keeps them. */
  async recordSetupChanges(): Promise<void> {
    await this.#each((submodule) => submodule.recordSetupChanges());
  }

  /** False if `.gitmodules` has lost a submodule's path, as after `git rm` or `git mv`. */
  areAllDeclared(): Promise<boolean> {
    return this.#gitmodulesCheck.passes(this.#checkout.start);
  }

  /** Returns each moved submodule to its path, so that its files do not land as new ones. Returns both of its paths. */
  async undoMoves(): Promise<string[]> {
    const { root } = this.#checkout;
    const paths: string[] = [];
    for (const [path, { folderId }] of this.#open) {
      if ((await this.#checkout.isRealFolder(path)) && (await folderIdOf(diskPath(root, path))) === folderId) continue;
      const movedTo = await this.#findFolder(folderId);
      if (movedTo === undefined) continue;
      // The folder goes through a temp path, because its old path may now be inside it.
      await this.#superproject.objects.withTemp(async (temp) => {
        await addPermissions(diskPath(root, movedTo), 0o700);
        await rename(diskPath(root, movedTo), temp);
        await this.#emptyFolder(path);
        await rename(temp, diskPath(root, path));
      });
      paths.push(path, movedTo);
    }
    return paths;
  }

  /** Undoes every change in the submodules, and returns the changed paths. */
  undoChanges(): Promise<string[]> {
    return this.#each((submodule) => submodule.undoChanges());
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((submodule) => submodule.close()));
  }

  /** Returns the reason if it fails. */
  async #tryToAdd(path: string, repos: string[], commit: string, signal?: AbortSignal): Promise<string | undefined> {
    const area = await fetchSubmodule(this.#workAreas, repos, commit, signal);
    if (typeof area === 'string') return area;
    try {
      await this.#add(path, area, commit, signal);
      return undefined;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      await this.#open.get(path)?.close();
      return error.message;
    }
  }

  async #add(path: string, area: WorkArea | MirroredWorkArea, commit: string, signal?: AbortSignal): Promise<void> {
    const root = join(this.#checkout.root, decodePath(path));
    const submodule = new Submodule(this.#workAreas, area, root, commit, this.#ignoresIn(path));
    this.#open.set(path, submodule);
    await this.#emptyFolder(path);
    await submodule.checkOut(signal);
  }

  /** The ignore rules of all the repositories that contain the submodule. Builds write there from the top folder. */
  #ignoresIn(submodule: string): OuterIgnores {
    return async (untracked) => {
      const prefixed = untracked.map(({ path, isFolder }) => ({ path: `${submodule}/${path}`, isFolder }));
      const own = await ignoredBySuperproject(this.#superproject.objects, this.#checkout.start, submodule, prefixed);
      const outer = (await this.#outerIgnores?.(prefixed)) ?? [];
      return [...own, ...outer].map((path) => path.slice(submodule.length + 1));
    };
  }

  /** Finds a submodule's folder wherever it is now. It must have a `.git`, because inode numbers are reused. */
  async #findFolder(id: string | undefined): Promise<string | undefined> {
    for (const folder of await this.#checkout.listFolders()) {
      const at = diskPath(this.#checkout.root, folder);
      if ((await folderIdOf(at)) === id && (await statOf(diskPath(at, '.git')))) return folder;
    }
    return undefined;
  }

  async #emptyFolder(path: string): Promise<void> {
    // The first call replaces any symlink in the path, so that the removal cannot follow it.
    await this.#checkout.makeFolder(path);
    await remove(diskPath(this.#checkout.root, path));
    await this.#checkout.makeFolder(path);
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

/**
 * One checked-out submodule. If its work area has no mirror, its folder is empty, and writes there are still undone.
 */
class Submodule {
  readonly commit: string;
  readonly submodules: Submodules | undefined;
  /** Identifies the folder that last held its files. */
  folderId: string | undefined;
  readonly #area: WorkArea;
  readonly #mirror: Mirror | undefined;
  readonly #checkout: Checkout;
  readonly #agentGit: AgentGit;
  #setupChanges: Edit[] = [];

  constructor(
    workAreas: WorkAreas,
    area: WorkArea | MirroredWorkArea,
    root: string,
    commit: string,
    outerIgnores: OuterIgnores,
  ) {
    this.commit = commit;
    this.#area = area;
    this.#checkout = new Checkout(area, root, join(area.leasedDir.path, 'index'), outerIgnores);
    this.#agentGit = new AgentGit(area, this.#checkout, 0);
    if (!('mirror' in area)) return;
    this.#mirror = area.mirror;
    this.submodules = new Submodules(workAreas, { ...area, base: commit }, this.#checkout, outerIgnores);
  }

  get objectDirs(): string[] {
    return [...(this.#mirror?.objectDirs ?? []), ...(this.submodules?.objectDirs ?? [])];
  }

  async checkOut(signal?: AbortSignal): Promise<void> {
    this.folderId = await folderIdOf(this.#checkout.root);
    if (!this.#mirror) return this.#checkout.checkOut(EMPTY_TREE, signal);
    await this.#checkout.checkOut(this.commit, signal);
    this.#agentGit.tags = await this.#mirror.tags(signal);
    await this.#agentGit.write(detachedState(this.commit), true);
    await this.submodules?.update(signal);
  }

  async recordSetupChanges(): Promise<void> {
    this.folderId = await folderIdOf(this.#checkout.root);
    const { tree } = await this.#checkout.read(this.#tracked());
    this.#setupChanges = (await this.#area.objects.changes(this.#checkout.start.commit, tree)).map(editOf);
    await this.submodules?.recordSetupChanges();
  }

  async undoChanges(): Promise<string[]> {
    this.folderId = await folderIdOf(this.#checkout.root);
    const moved = (await this.submodules?.undoMoves()) ?? [];
    const start = this.#checkout.start.commit;
    const scope = { start, setupChanges: this.#setupChanges, tracked: this.#tracked(), allows: () => false };
    const { undone } = await enforceScope(this.#area.objects, this.#checkout, scope);
    if (this.#mirror && moved.length + undone.size > 0) await this.#agentGit.write(detachedState(this.commit));
    return [...moved, ...undone, ...((await this.submodules?.undoChanges()) ?? [])];
  }

  async close(): Promise<void> {
    await this.submodules?.close();
    await this.#area.leasedDir.discard();
  }

  #tracked(): Set<string> {
    return new Set(this.#checkout.start.entries.keys());
  }
}

/** A value that stays the same when a folder is renamed, and differs for a new folder at the same path. */
async function folderIdOf(path: Path): Promise<string | undefined> {
  const stats = await statOf(path);
  return stats && `${stats.ino} ${stats.birthtimeMs}`;
}
