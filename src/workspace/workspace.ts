import { rmdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { removeTree } from '../process/remove-tree.ts';
import { isAttributesFile } from './conversion/attributes.ts';
import { SnapshotTooLarge } from './errors.ts';
import { AgentGit } from './files/agent-git.ts';
import { Checkout, type Files } from './files/checkout.ts';
import { decodePath, diskPath, encodePath, ignoring, isWithin, parentFolders } from './files/disk.ts';
import { enforceScope } from './files/enforce-scope.ts';
import { type GitState, trackedBy, unstaged } from './files/git-state.ts';
import type { FileWriter } from './files/private-files.ts';
import type { StartCommit } from './files/working-form.ts';
import { type SavedState, snapshotId } from './format.ts';
import { type Edit, editOf, isSubmodule } from './git/trees.ts';
import { mergeChild } from './landing/merge-child.ts';
import { prepare } from './landing/prepare.ts';
import { rebase } from './landing/rebase.ts';
import { pathsChanged } from './landing/work.ts';
import { emptySubmoduleMessage } from './requirements.ts';
import { overridesSetup, withNewSetupChanges, withoutSetupChanges } from './setup-changes.ts';
import { largestFiles, packSnapshot } from './snapshot.ts';
import { GITMODULES } from './submodules/gitmodules.ts';
import type { Submodules } from './submodules/submodules.ts';
import type { CommitInfo, PrepareResult, Snapshot, WorkDiff, Workspace } from './types.ts';
import { diffWork } from './work-diff.ts';
import type { WorkspaceSource } from './workspace-source.ts';

/** The list is only used in an error message. */
const MAX_SUBMODULE_EDITS = 20;

export class GitWorkspace implements Workspace {
  readonly root: string;
  readonly #source: WorkspaceSource;
  readonly #checkout: Checkout;
  readonly #agentGit: AgentGit;
  /** Undefined in a scratch folder. */
  readonly #submodules: Submodules | undefined;
  readonly #maxBytes: number;

  #setupChanges: Edit[] = [];
  #conflicts: string[] = [];
  #submoduleEdits: string[] | undefined;

  /** The latest snapshot. Its objects are already in the git dir, so it need not be unpacked. */
  #latest: { id: string; saved: SavedState } | undefined;

  /** The tree of the files when they were last read or written. Undefined while they are the start commit's. */
  #tree: string | undefined;

  /** The state that was last known to be within the job's scope, unless Sluice has changed the files since. */
  #enforced: SavedState | undefined;

  #queue: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;
  /** After a failure the index may not match the files, so the folder must not be reused. */
  #hasFailed = false;

  private constructor(source: WorkspaceSource, maxBytes: number) {
    this.root = join(source.leasedDir.path, 'work');
    this.#source = source;
    this.#checkout = new Checkout(source, this.root, join(source.leasedDir.path, 'index'));
    this.#agentGit = new AgentGit(source, this.#checkout, maxBytes);
    this.#submodules = source.submodulesOf(this.#checkout);
    this.#maxBytes = maxBytes;
  }

  /** Takes ownership of the source's leased folder, and releases it if opening fails. */
  static async open(
    source: WorkspaceSource,
    snapshot: Snapshot | undefined,
    maxBytes: number,
    signal: AbortSignal,
  ): Promise<Workspace> {
    const workspace = new GitWorkspace(source, maxBytes);
    try {
      await workspace.#serialize(() => workspace.#populate(snapshot, signal));
      return workspace;
    } catch (error) {
      await workspace.close();
      throw error;
    }
  }

  get objectDirs(): string[] {
    return [...this.#source.objectDirs, ...(this.#submodules?.objectDirs ?? [])];
  }

  get submodulePaths(): string[] {
    return [...(this.#submodules?.paths ?? [])];
  }

  unmetRequirements(): Promise<string[]> {
    return this.#serialize(async () => [
      ...(await this.#source.missingFilters(this.#checkout.start)),
      ...(this.#submodules?.failures ?? []).map(([path, reason]) => emptySubmoduleMessage(path, reason)),
    ]);
  }

  recordSetupChanges(): Promise<void> {
    return this.#serialize(async () => {
      const { start, tree } = await this.#capture();
      this.#setupChanges = (await this.#source.objects.changes(start, tree)).map(editOf);
      this.#enforced = undefined;
      await this.#submodules?.recordSetupChanges();
    });
  }

  overridesSetup(snapshot: Snapshot): Promise<boolean> {
    return this.#serialize(async () => overridesSetup(this.#source.objects, await this.#load(snapshot)));
  }

  undoSetupChanges(snapshot: Snapshot): Promise<void> {
    return this.#serialize(async () => {
      const saved = await this.#load(snapshot);
      if (saved.setupChanges.length > 0) await this.#applyState(await withoutSetupChanges(this.#source.objects, saved));
    });
  }

  restoreOwnChanges(snapshot: Snapshot): Promise<void> {
    return this.#serialize(async () => {
      await this.#submodules?.recordSetupChanges();
      const [saved, afterSetup] = [await this.#load(snapshot), await this.#capture()];
      await this.#applyState(await withNewSetupChanges(this.#source.objects, saved, afterSetup));
    });
  }

  addPrivate(path: string, content: Buffer): Promise<void> {
    return this.#serialize(async () => {
      if (path.split('/').some((part) => /^(\.{0,2}|\.git)$/i.test(part))) {
        throw new Error(`"${path}" is not a plain path inside the workspace.`);
      }
      const write: FileWriter = (destination) => writeFile(destination, content, { flag: 'wx' });
      if ((await this.#addPrivate(new Map([[encodePath(path), write]]))).length > 0) {
        throw new Error(
          `Sluice needs the path ${path}, but a file or link of the repository is in its way. Move or rename it.`,
        );
      }
    });
  }

  snapshot(previous?: Snapshot): Promise<Snapshot> {
    return this.#serialize(async () => this.#pack(await this.#capture(this.#maxBytes), previous));
  }

  enforceScope(
    inScope: ((path: string) => boolean) | undefined,
    previous?: Snapshot,
    written?: string[],
  ): Promise<{ snapshot: Snapshot; undone: string[] }> {
    return this.#serialize(async () => {
      const conflicts = new Set(this.#conflicts);
      const allows = (path: string) => !inScope || conflicts.has(path) || inScope(decodePath(path));
      const paths = written?.map(encodePath);
      const known = paths?.every(allows) && (await this.#captureWritten(paths));
      this.#enforced = undefined;
      const { saved, undone } = known ? { saved: known, undone: [] } : await this.#undoDisallowed(allows, !!inScope);
      const snapshot = await this.#pack(saved, previous);
      this.#enforced = saved;
      return { snapshot, undone: [...new Set(undone)].sort().map(decodePath) };
    });
  }

  restore(snapshot?: Snapshot, { afterSetup = false } = {}): Promise<void> {
    return this.#serialize(async () => {
      // No snapshot holds the files of a submodule, so they are kept or undone here.
      await this.#submodules?.undoMoves();
      await (afterSetup ? this.#submodules?.recordSetupChanges() : this.#submodules?.undoChanges());
      if (snapshot) return this.#applyState(await this.#load(snapshot));
      const start = this.#checkout.start.commit;
      const git = this.#source.gitStateAt(start);
      return this.#applyState({
        start,
        tree: `${start}^{tree}`,
        emptyFolders: [],
        git,
        setupChanges: [],
        conflicts: [],
      });
    });
  }

  prepare(snapshot: Snapshot, info: CommitInfo): Promise<PrepareResult> {
    return this.#serialize(async () => {
      const { base } = this.#source;
      const saved = await this.#load(snapshot);
      return prepare(this.#source, saved, { base, tip: await this.#source.tip() }, info);
    });
  }

  rebase(): Promise<string[]> {
    return this.#serialize(async () => {
      const before = await this.#capture();
      const tip = await this.#source.tip();
      const { saved, files } = await rebase(this.#source, before, tip, this.#tracked(before.git));
      if (saved !== before) await this.#applyState(saved);
      return files.map(decodePath);
    });
  }

  mergeChild(base: Snapshot | undefined, child: Snapshot): Promise<string[]> {
    return this.#serialize(async () => {
      const [from, to] = [base && (await this.#load(base)), await this.#load(child)];
      const { saved, files } = await mergeChild(this.#source, await this.#capture(), from, to);
      await this.#applyState(saved);
      return files.map(decodePath);
    });
  }

  filesChanged(snapshot: Snapshot, since?: Snapshot): Promise<string[]> {
    return this.#serialize(async () => {
      const [saved, earlier] = [await this.#load(snapshot), since && (await this.#load(since))];
      return (await pathsChanged(this.#source, saved, earlier)).map(decodePath);
    });
  }

  diffOf(snapshot: Snapshot): Promise<WorkDiff> {
    return this.#serialize(async () => diffWork(this.#source, await this.#load(snapshot)));
  }

  matches(snapshot: Snapshot): Promise<boolean> {
    return this.#serialize(async () => (await this.#capture()).tree === (await this.#load(snapshot)).tree);
  }

  removeEmptyFolders(snapshot: Snapshot): Promise<string[]> {
    return this.#serialize(async () => {
      const { emptyFolders } = await this.#load(snapshot);
      const removed: string[] = [];
      for (const folder of [...emptyFolders, ...parentFolders(emptyFolders)].sort().reverse()) {
        await rmdir(diskPath(this.root, folder)).then(() => removed.push(folder), ignoring('ENOTEMPTY', 'ENOENT'));
      }
      return removed;
    });
  }

  savedFiles(): Promise<Set<string>> {
    return this.#serialize(async () => {
      const { commit, entries } = this.#checkout.start;
      const files = new Set([...entries].filter(([, entry]) => !isSubmodule(entry)).map(([path]) => path));
      for (const { path, after } of this.#tree ? await this.#source.objects.changes(commit, this.#tree) : []) {
        if (after) files.add(path);
        else files.delete(path);
      }
      return files;
    });
  }

  isIgnored(path: string): boolean {
    return isWithin(this.#checkout.ignored, encodePath(path));
  }

  close(written?: string[]): Promise<void> {
    this.#closing ??= this.#queue.then(async () => {
      const { leasedDir, objects } = this.#source;
      await this.#submodules?.close();
      if (this.#hasFailed || !objects.alternate) return leasedDir.discard();
      try {
        await this.#checkout.cleanForReuse(written?.map(encodePath));
        await removeTree(objects.dir);
      } catch {
        return leasedDir.discard();
      }
      return leasedDir.recycle();
    });
    return this.#closing;
  }

  /**
   * Runs calls one at a time, because they share one index and a cancelled attempt may close the workspace during one.
   */
  #serialize<T>(call: () => Promise<T>): Promise<T> {
    if (this.#closing) return Promise.reject(new Error('The workspace is closed.'));
    const result = this.#queue.then(call);
    this.#queue = result.catch(() => {
      this.#hasFailed = true;
    });
    return result;
  }

  async #populate(snapshot: Snapshot | undefined, signal: AbortSignal): Promise<void> {
    const source = this.#source;
    const saved = snapshot && (await source.load(snapshot, signal));
    const { commit, tags } = await source.checkoutRefs(saved?.start, signal);
    this.#agentGit.tags = tags;
    await this.#checkout.checkOut(commit, signal);
    if (saved) await this.#applyState(saved, signal);
    else {
      const git = source.gitStateAt(commit);
      await this.#agentGit.write(git, true);
      await this.#submodules?.update(signal);
      this.#enforced = this.#stateOf({ tree: commit, emptyFolders: [] }, git);
    }
    await this.#addPrivate(await source.included(signal));
    signal.throwIfAborted();
  }

  /** Looks at every file, and undoes the changes that must not be saved. */
  async #undoDisallowed(
    allows: (path: string) => boolean,
    hasScope: boolean,
  ): Promise<{ saved: SavedState; undone: string[] }> {
    const inSubmodules = await this.#undoSubmoduleChanges(allows);
    // A submodule cannot be moved or removed, so a `.gitmodules` that says otherwise would break the repository.
    const breaksGitmodules =
      !this.#conflicts.includes(GITMODULES) && (await this.#submodules?.areAllDeclared()) === false;
    if (breaksGitmodules) this.#recordSubmoduleEdits([GITMODULES].filter(allows));
    const { saved, undone } =
      hasScope || breaksGitmodules
        ? await this.#undoScopeViolations((path) => allows(path) && !(breaksGitmodules && path === GITMODULES))
        : { saved: await this.#capture(this.#maxBytes), undone: [] };
    const converted = (await this.#checkout.reconvert(saved)) ? await this.#capture(this.#maxBytes) : saved;
    return { saved: converted, undone: [...undone, ...inSubmodules] };
  }

  /**
   * A new filter changes how a file is stored, so `.gitattributes` edits are undone if they affect an out-of-scope
   * file.
   */
  async #undoScopeViolations(
    allows: (path: string) => boolean,
  ): Promise<{ saved: SavedState; undone: Iterable<string> }> {
    const first = await this.#undoOutside(allows);
    const refiltered = await this.#source.converter.refiltered(first.saved.start, first.saved.tree);
    if (refiltered.every(({ path }) => allows(path))) return first;
    const { saved, undone } = await this.#undoOutside((path) => allows(path) && !isAttributesFile(path));
    return { saved, undone: new Set([...first.undone, ...undone]) };
  }

  async #undoOutside(allows: (path: string) => boolean): Promise<{ saved: SavedState; undone: Iterable<string> }> {
    let git = await this.#agentGit.read((path) => !allows(path));
    const scope = {
      start: this.#checkout.start.commit,
      setupChanges: this.#setupChanges,
      tracked: this.#tracked(git),
      allows,
      maxFileBytes: this.#maxBytes,
    };
    const { files, setupChanges, undone } = await enforceScope(this.#source.objects, this.#checkout, scope);
    this.#setupChanges = setupChanges;
    if (git && undone.size > 0) {
      git = unstaged(git, (path) => undone.has(path));
      await this.#agentGit.writeIfChanged(git);
    }
    return { saved: this.#stateOf(files, git), undone };
  }

  async #undoSubmoduleChanges(inScope: (path: string) => boolean): Promise<string[]> {
    if (!this.#submodules) return [];
    const moved = await this.#submodules.undoMoves();
    const edited = await this.#submodules.undoChanges();
    const unstagedPaths = await this.#unstageSubmodules(new Set([...this.submodulePaths, ...moved]), inScope);
    const undone = [...moved, ...edited, ...unstagedPaths];
    this.#recordSubmoduleEdits(undone.filter(inScope));
    return undone;
  }

  /** The landing reports these paths, so that a job with no other work does not succeed. */
  #recordSubmoduleEdits(paths: string[]): void {
    const edits = new Set([...(this.#submoduleEdits ?? []), ...paths]);
    if (edits.size > 0) this.#submoduleEdits = [...edits].slice(0, MAX_SUBMODULE_EDITS);
  }

  /** The index needs its own check, because a submodule can be staged as changed or removed while no file differs. */
  async #unstageSubmodules(submodules: Set<string>, inScope: (path: string) => boolean): Promise<string[]> {
    const git = submodules.size > 0 ? await this.#agentGit.read((path) => !inScope(path)) : null;
    const staged = new Set(git?.staged.map(({ path }) => path).filter((path) => submodules.has(path)));
    if (git && staged.size > 0) await this.#agentGit.writeIfChanged(unstaged(git, (path) => staged.has(path)));
    return [...staged];
  }

  async #load(snapshot: Snapshot): Promise<SavedState> {
    return snapshot.id === this.#latest?.id ? this.#latest.saved : this.#source.load(snapshot);
  }

  /** With `maxFileBytes`, the result must go to `#pack`, which refuses it if a file was too large to read. */
  async #capture(maxFileBytes?: number): Promise<SavedState> {
    const git = await this.#agentGit.read();
    return this.#stateOf(await this.#checkout.read(this.#tracked(git), maxFileBytes), git);
  }

  /** Undefined if the state cannot be told from the `written` files alone. */
  async #captureWritten(written: string[]): Promise<SavedState | undefined> {
    const before = this.#enforced;
    const files = before && (await this.#checkout.readWritten(before, written));
    return files && this.#stateOf(files, before.git);
  }

  #stateOf(files: Files, git: GitState | null): SavedState {
    const start = this.#checkout.start.commit;
    this.#tree = files.tree;
    return {
      start,
      ...files,
      git,
      setupChanges: this.#setupChanges,
      conflicts: this.#conflicts,
      submoduleEdits: this.#submoduleEdits,
    };
  }

  async #pack(saved: SavedState, previous: Snapshot | undefined): Promise<Snapshot> {
    const { objects } = this.#source;
    const tooLarge = async () => new SnapshotTooLarge(this.#maxBytes, await largestFiles(objects, saved, this.root));
    if (this.#checkout.oversized.size > 0) throw await tooLarge();
    const id = snapshotId(saved);
    this.#latest = { id, saved };
    if (id === previous?.id) return previous;
    const snapshot = await packSnapshot(objects, saved, this.#maxBytes);
    if (!snapshot) throw await tooLarge();
    return snapshot;
  }

  /** Returns the paths at which a saved file or a link is in the way. */
  async #addPrivate(files: Map<string, FileWriter>): Promise<string[]> {
    if (files.size === 0) return [];
    const refused = await this.#checkout.addPrivate(files);
    await this.#agentGit.hidePrivateFiles();
    return refused;
  }

  async #applyState(saved: SavedState, signal?: AbortSignal): Promise<void> {
    let { start } = this.#checkout;
    if (saved.start !== start.commit)
      start = { commit: saved.start, entries: await this.#source.objects.list(saved.start) };
    this.#tree = saved.tree;
    this.#enforced = undefined;
    this.#setupChanges = saved.setupChanges;
    this.#conflicts = saved.conflicts;
    this.#submoduleEdits = saved.submoduleEdits;
    await this.#submodules?.removeOutdated(start);
    await this.#checkout.write(saved, start, this.#tracked(saved.git, start));
    await this.#agentGit.write(saved.git);
    await this.#submodules?.update(signal);
  }

  /** The paths that are saved even if they are ignored. */
  #tracked(git: GitState | null, start: StartCommit = this.#checkout.start): Set<string> {
    const tracked = trackedBy(git, start.entries);
    for (const path of this.#conflicts) tracked.add(path);
    return tracked;
  }
}
