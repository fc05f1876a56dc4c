import { rmdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { removeTree } from '../process/remove-tree.ts';
import { SnapshotTooLarge } from './errors.ts';
import { decodePath, diskPath, encodePath, ignoring, isWithin, parentFolders } from './files/disk.ts';
import type { FileWriter } from './files/private-files.ts';
import { type SavedState, snapshotId } from './format.ts';
import { editOf, isSubmodule } from './git/trees.ts';
import { mergeChild } from './landing/merge-child.ts';
import { prepare } from './landing/prepare.ts';
import { rebase } from './landing/rebase.ts';
import { pathsChanged } from './landing/work.ts';
import { emptySubmoduleMessage } from './requirements.ts';
import { overridesSetup, withNewSetupChanges, withoutSetupChanges } from './setup-changes.ts';
import { largestFiles, packSnapshot } from './snapshot.ts';
import type { CommitInfo, PrepareResult, Snapshot, WorkDiff, Workspace } from './types.ts';
import { undoDisallowed } from './undo-disallowed.ts';
import { diffWork } from './work-diff.ts';
import { WorkingState } from './working-state.ts';
import type { WorkspaceSource } from './workspace-source.ts';

export class GitWorkspace implements Workspace {
  readonly root: string;
  readonly #source: WorkspaceSource;
  readonly #state: WorkingState;

  /** The latest snapshot. Its objects are already in the git dir, so it need not be unpacked. */
  #latest: { id: string; saved: SavedState } | undefined;

  #queue: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;
  /** After a failure the index may not match the files, so the folder must not be reused. */
  #hasFailed = false;

  private constructor(source: WorkspaceSource, maxBytes: number) {
    this.root = join(source.leasedDir.path, 'work');
    this.#source = source;
    this.#state = new WorkingState(source, this.root, maxBytes);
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
    return [...this.#source.objectDirs, ...(this.#state.submodules?.objectDirs ?? [])];
  }

  get submodulePaths(): string[] {
    return [...(this.#state.submodules?.paths ?? [])];
  }

  unmetRequirements(): Promise<string[]> {
    return this.#serialize(async () => [
      ...(await this.#source.missingFilters(this.#state.checkout.start)),
      ...(this.#state.submodules?.failures ?? []).map(([path, reason]) => emptySubmoduleMessage(path, reason)),
    ]);
  }

  recordSetupChanges(): Promise<void> {
    return this.#serialize(async () => {
      const { start, tree } = await this.#state.capture();
      this.#state.setupChanges = (await this.#source.objects.changes(start, tree)).map(editOf);
      this.#state.enforced = undefined;
      await this.#state.submodules?.recordSetupChanges();
    });
  }

  overridesSetup(snapshot: Snapshot): Promise<boolean> {
    return this.#serialize(async () => overridesSetup(this.#source.objects, await this.#load(snapshot)));
  }

  undoSetupChanges(snapshot: Snapshot): Promise<void> {
    return this.#serialize(async () => {
      const saved = await this.#load(snapshot);
      if (saved.setupChanges.length > 0)
        await this.#state.apply(await withoutSetupChanges(this.#source.objects, saved));
    });
  }

  restoreOwnChanges(snapshot: Snapshot): Promise<void> {
    return this.#serialize(async () => {
      await this.#state.submodules?.recordSetupChanges();
      const [saved, afterSetup] = [await this.#load(snapshot), await this.#state.capture()];
      await this.#state.apply(await withNewSetupChanges(this.#source.objects, saved, afterSetup));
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
    return this.#serialize(async () => this.#pack(await this.#state.capture(this.#state.maxBytes), previous));
  }

  enforceScope(
    inScope: ((path: string) => boolean) | undefined,
    previous?: Snapshot,
    written?: string[],
  ): Promise<{ snapshot: Snapshot; undone: string[] }> {
    return this.#serialize(async () => {
      const conflicts = new Set(this.#state.conflicts);
      const allows = (path: string) => !inScope || conflicts.has(path) || inScope(decodePath(path));
      const paths = written?.map(encodePath);
      const known = paths?.every(allows) && (await this.#state.captureWritten(paths));
      this.#state.enforced = undefined;
      const { saved, undone } = known
        ? { saved: known, undone: [] }
        : await undoDisallowed(this.#state, allows, !!inScope);
      const snapshot = await this.#pack(saved, previous);
      this.#state.enforced = saved;
      return { snapshot, undone: [...new Set(undone)].sort().map(decodePath) };
    });
  }

  restore(snapshot?: Snapshot, { afterSetup = false } = {}): Promise<void> {
    return this.#serialize(async () => {
      // No snapshot holds the files of a submodule, so they are kept or undone here.
      await this.#state.submodules?.undoMoves();
      await (afterSetup ? this.#state.submodules?.recordSetupChanges() : this.#state.submodules?.undoChanges());
      if (snapshot) return this.#state.apply(await this.#load(snapshot));
      const start = this.#state.checkout.start.commit;
      const git = this.#source.gitStateAt(start);
      return this.#state.apply({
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
      const before = await this.#state.capture();
      const tip = await this.#source.tip();
      const { saved, files } = await rebase(this.#source, before, tip, this.#state.tracked(before.git));
      if (saved !== before) await this.#state.apply(saved);
      return files.map(decodePath);
    });
  }

  mergeChild(base: Snapshot | undefined, child: Snapshot): Promise<string[]> {
    return this.#serialize(async () => {
      const [from, to] = [base && (await this.#load(base)), await this.#load(child)];
      const { saved, files } = await mergeChild(this.#source, await this.#state.capture(), from, to);
      await this.#state.apply(saved);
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
    return this.#serialize(async () => (await this.#state.capture()).tree === (await this.#load(snapshot)).tree);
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
      const { commit, entries } = this.#state.checkout.start;
      const files = new Set([...entries].filter(([, entry]) => !isSubmodule(entry)).map(([path]) => path));
      for (const { path, after } of this.#state.tree
        ? await this.#source.objects.changes(commit, this.#state.tree)
        : []) {
        if (after) files.add(path);
        else files.delete(path);
      }
      return files;
    });
  }

  isIgnored(path: string): boolean {
    return isWithin(this.#state.checkout.ignored, encodePath(path));
  }

  close(written?: string[]): Promise<void> {
    this.#closing ??= this.#queue.then(async () => {
      const { leasedDir, objects } = this.#source;
      await this.#state.submodules?.close();
      if (this.#hasFailed || !objects.alternate) return leasedDir.discard();
      try {
        await this.#state.checkout.cleanForReuse(written?.map(encodePath));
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
    this.#state.agentGit.tags = tags;
    await this.#state.checkout.checkOut(commit, signal);
    if (saved) await this.#state.apply(saved, signal);
    else {
      const git = source.gitStateAt(commit);
      await this.#state.agentGit.write(git, true);
      await this.#state.submodules?.update(signal);
      this.#state.enforced = this.#state.stateOf({ tree: commit, emptyFolders: [] }, git);
    }
    await this.#addPrivate(await source.included(signal));
    signal.throwIfAborted();
  }

  async #load(snapshot: Snapshot): Promise<SavedState> {
    return snapshot.id === this.#latest?.id ? this.#latest.saved : this.#source.load(snapshot);
  }

  async #pack(saved: SavedState, previous: Snapshot | undefined): Promise<Snapshot> {
    const { objects } = this.#source;
    const tooLarge = async () =>
      new SnapshotTooLarge(this.#state.maxBytes, await largestFiles(objects, saved, this.root));
    if (this.#state.checkout.oversized.size > 0) throw await tooLarge();
    const id = snapshotId(saved);
    this.#latest = { id, saved };
    if (id === previous?.id) return previous;
    const snapshot = await packSnapshot(objects, saved, this.#state.maxBytes);
    if (!snapshot) throw await tooLarge();
    return snapshot;
  }

  /** Returns the paths at which a saved file or a link is in the way. */
  async #addPrivate(files: Map<string, FileWriter>): Promise<string[]> {
    if (files.size === 0) return [];
    const refused = await this.#state.checkout.addPrivate(files);
    await this.#state.agentGit.hidePrivateFiles();
    return refused;
  }
}
