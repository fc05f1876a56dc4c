import { join } from 'node:path';
import { SnapshotTooLarge } from './errors.ts';
import { AgentGit, type Start } from './files/agent-git.ts';
import { Checkout } from './files/checkout.ts';
import { locate, readable, remove, statOf } from './files/disk.ts';
import { type GitState, rootsOf, trackedBy } from './files/git-state.ts';
import { encode, identify, type Saved } from './format.ts';
import type { Edit } from './git/store.ts';
import { prepare } from './landing/prepare.ts';
import { rebase } from './landing/rebase.ts';
import type { Origin } from './origin.ts';
import type { CommitNote, Prepared, Snapshot, Workspace } from './types.ts';

const LARGEST_FILES_NAMED = 3;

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
    this.#agentGit = new AgentGit(origin.store, checkout.root, maxBytes);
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
      this.#residue = (await this.#origin.store.changes(start, tree)).map(({ path, after }) => ({ path, after }));
    });
  }

  snapshot(previous?: Snapshot): Promise<Snapshot> {
    return this.#inTurn(async () => {
      const saved = await this.#capture();
      const id = identify(saved);
      this.#latest = { id, saved };
      if (id === previous?.id) return previous;

      const { store } = this.#origin;
      // As a child of the start, the files are packed as deltas against their old versions.
      const roots = [{ id: await store.wrap(saved.tree, saved.start) }, ...(saved.git ? rootsOf(saved.git) : [])];
      const pack = await store.pack(roots, [saved.start], this.#maxBytes);
      const data = pack && encode('snapshot', saved, pack);
      if (!data || data.length > this.#maxBytes) throw new SnapshotTooLarge(this.#maxBytes, await this.#largest(saved));
      return { id, data };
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
    const files = await this.#checkout.read(this.#tracked(git));
    return { start: this.#start.commit, ...files, git, residue: this.#residue, conflicts: this.#conflicts };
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

  async #largest({ start, tree }: Saved): Promise<string[]> {
    const sizes: { path: string; size: number }[] = [];
    for (const { path, after } of await this.#origin.store.changes(start, tree)) {
      if (after) sizes.push({ path, size: (await statOf(locate(this.root, path)))?.size ?? 0 });
    }
    const largest = sizes.sort((a, b) => b.size - a.size).slice(0, LARGEST_FILES_NAMED);
    return largest.map(({ path, size }) => `${readable(path)} (${size} bytes)`);
  }
}
