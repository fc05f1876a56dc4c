import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SnapshotTooLarge } from './errors.ts';
import { AgentGit, type Start } from './files/agent-git.ts';
import { Checkout, type Files } from './files/checkout.ts';
import { confine } from './files/confine.ts';
import { asBytes, readable, remove } from './files/disk.ts';
import { type GitState, trackedBy, unstaged } from './files/git-state.ts';
import type { Maker } from './files/private-files.ts';
import { identify, type Saved } from './format.ts';
import { type Edit, editOf } from './git/trees.ts';
import { absorb } from './landing/absorb.ts';
import { prepare } from './landing/prepare.ts';
import { rebase } from './landing/rebase.ts';
import { pathsChanged } from './landing/work.ts';
import type { Origin } from './origin.ts';
import { largestFiles, packSnapshot } from './snapshot.ts';
import type { CommitNote, Prepared, Snapshot, Workspace } from './types.ts';

export class GitWorkspace implements Workspace {
  readonly root: string;
  readonly borrows: string[];
  readonly #origin: Origin;
  readonly #checkout: Checkout;
  readonly #agentGit: AgentGit;
  readonly #maxBytes: number;

  #start: Start;
  #residue: Edit[] = [];
  #conflicts: string[] = [];

  /** The latest snapshot. The store has its objects, so it need not be unpacked. */
  #latest: { id: string; saved: Saved } | undefined;

  #queue: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;
  /** After a failure the index may not match the files, so the folder must not serve another job. */
  #hasFailed = false;

  private constructor(origin: Origin, checkout: Checkout, start: Start, maxBytes: number) {
    this.root = checkout.root;
    this.borrows = origin.store.lender ? [origin.store.lender.objects] : [];
    this.#origin = origin;
    this.#checkout = checkout;
    this.#agentGit = new AgentGit(origin.store, checkout.root, checkout.privateFiles, maxBytes);
    this.#maxBytes = maxBytes;
    this.#start = start;
  }

  /** Takes over the origin's slot, and gives it up if opening fails. */
  static async open(
    origin: Origin,
    snapshot: Snapshot | undefined,
    maxBytes: number,
    signal: AbortSignal,
  ): Promise<Workspace> {
    const { slot, store } = origin;
    try {
      const saved = snapshot && (await origin.load(snapshot, signal));
      const commit = saved?.start ?? (await origin.tip(signal));
      const checkout = new Checkout(store, join(slot.path, 'work'), join(slot.path, 'index'));
      const entries = await checkout.begin(commit, signal);
      const workspace = new GitWorkspace(origin, checkout, { commit, entries }, maxBytes);
      if (saved) await workspace.#become(saved);
      else await workspace.#agentGit.write(origin.gitStateAt(commit), commit, checkout.index, true);
      await workspace.#addPrivate(await origin.included(signal));
      signal.throwIfAborted();
      return workspace;
    } catch (error) {
      await slot.discard();
      throw error;
    }
  }

  markSetUp(): Promise<void> {
    return this.#inTurn(async () => {
      const { start, tree } = await this.#capture();
      this.#residue = (await this.#origin.store.changes(start, tree)).map(editOf);
    });
  }

  addPrivate(path: string, content: Buffer): Promise<void> {
    return this.#inTurn(async () => {
      if (path.split('/').some((part) => /^(\.{0,2}|\.git)$/i.test(part))) {
        throw new Error(`"${path}" is not a plain path inside the workspace.`);
      }
      const make: Maker = (destination) => writeFile(destination, content, { flag: 'wx' });
      if ((await this.#addPrivate(new Map([[asBytes(path), make]]))).length > 0) {
        throw new Error(
          `Sluice needs the path ${path}, but a file or link of the repository is in its way. Move that.`,
        );
      }
    });
  }

  snapshot(previous?: Snapshot): Promise<Snapshot> {
    return this.#inTurn(async () => this.#pack(await this.#capture(), previous));
  }

  confine(inScope: (path: string) => boolean, previous?: Snapshot): Promise<{ snapshot: Snapshot; undone: string[] }> {
    return this.#inTurn(async () => {
      const conflicts = new Set(this.#conflicts);
      const allows = (path: string) => conflicts.has(path) || inScope(readable(path));
      let git = await this.#agentGit.read(this.#start, (path) => !allows(path));
      const bounds = { start: this.#start.commit, residue: this.#residue, tracked: this.#tracked(git), allows };
      const { files, residue, undone } = await confine(this.#origin.store, this.#checkout, bounds);
      this.#residue = residue;
      if (git && undone.size > 0) {
        git = unstaged(git, (path) => undone.has(path));
        await this.#agentGit.align(git, this.#start, this.#checkout.index);
      }
      const snapshot = await this.#pack(this.#describe(files, git), previous);
      return { snapshot, undone: [...undone].sort().map(readable) };
    });
  }

  restore(snapshot?: Snapshot): Promise<void> {
    return this.#inTurn(async () => {
      if (snapshot) return this.#become(await this.#load(snapshot));
      const start = this.#start.commit;
      const git = this.#origin.gitStateAt(start);
      return this.#become({ start, tree: `${start}^{tree}`, emptyFolders: [], git, residue: [], conflicts: [] });
    });
  }

  prepare(snapshot: Snapshot, note: CommitNote): Promise<Prepared> {
    return this.#inTurn(async () => {
      const { store, base } = this.#origin;
      const saved = await this.#load(snapshot);
      return prepare(store, saved, { base, tip: await this.#origin.tip() }, note);
    });
  }

  rebase(): Promise<string[]> {
    return this.#inTurn(async () => {
      const before = await this.#capture();
      const tip = await this.#origin.tip();
      const { saved, files } = await rebase(this.#origin.store, before, tip, this.#tracked(before.git));
      if (saved !== before) await this.#become(saved);
      return files.map(readable);
    });
  }

  absorb(base: Snapshot | undefined, child: Snapshot): Promise<string[]> {
    return this.#inTurn(async () => {
      const [from, to] = [base && (await this.#load(base)), await this.#load(child)];
      const { saved, files } = await absorb(this.#origin.store, await this.#capture(), from, to);
      await this.#become(saved);
      return files.map(readable);
    });
  }

  filesChanged(snapshot: Snapshot, since?: Snapshot): Promise<string[]> {
    return this.#inTurn(async () => {
      const [saved, earlier] = [await this.#load(snapshot), since && (await this.#load(since))];
      return (await pathsChanged(this.#origin.store, saved, earlier)).map(readable);
    });
  }

  close(): Promise<void> {
    this.#closing ??= this.#queue.then(async () => {
      const { slot, store } = this.#origin;
      if (this.#hasFailed || !store.lender) return slot.discard();
      try {
        await this.#checkout.scrub();
        await remove(store.dir);
      } catch {
        return slot.discard();
      }
      return slot.recycle();
    });
    return this.#closing;
  }

  /** Calls share one index, and a cancelled attempt may close the workspace while one is under way. */
  #inTurn<T>(call: () => Promise<T>): Promise<T> {
    if (this.#closing) return Promise.reject(new Error('The workspace is closed.'));
    const result = this.#queue.then(call);
    this.#queue = result.catch(() => {
      this.#hasFailed = true;
    });
    return result;
  }

  async #load(snapshot: Snapshot): Promise<Saved> {
    return snapshot.id === this.#latest?.id ? this.#latest.saved : this.#origin.load(snapshot);
  }

  async #capture(): Promise<Saved> {
    const git = await this.#agentGit.read(this.#start);
    return this.#describe(await this.#checkout.read(this.#tracked(git)), git);
  }

  #describe(files: Files, git: GitState | null): Saved {
    return { start: this.#start.commit, ...files, git, residue: this.#residue, conflicts: this.#conflicts };
  }

  async #pack(saved: Saved, previous: Snapshot | undefined): Promise<Snapshot> {
    const id = identify(saved);
    this.#latest = { id, saved };
    if (id === previous?.id) return previous;
    const { store } = this.#origin;
    const snapshot = await packSnapshot(store, saved, this.#maxBytes);
    if (!snapshot) throw new SnapshotTooLarge(this.#maxBytes, await largestFiles(store, saved, this.root));
    return snapshot;
  }

  /** Returns the paths at which a saved file or a link is in the way. */
  async #addPrivate(files: Map<string, Maker>): Promise<string[]> {
    if (files.size === 0) return [];
    const refused = await this.#checkout.addPrivate(files);
    await this.#agentGit.hidePrivateFiles();
    return refused;
  }

  async #become(saved: Saved): Promise<void> {
    if (saved.start !== this.#start.commit) {
      this.#start = { commit: saved.start, entries: await this.#origin.store.list(saved.start) };
    }
    this.#residue = saved.residue;
    this.#conflicts = saved.conflicts;
    await this.#checkout.write(saved, this.#tracked(saved.git));
    await this.#agentGit.write(saved.git, saved.start, this.#checkout.index);
  }

  /** The paths that are saved even if they are ignored. */
  #tracked(git: GitState | null): Set<string> {
    const tracked = trackedBy(git, this.#start.entries);
    for (const path of this.#conflicts) tracked.add(path);
    return tracked;
  }
}
