import { join } from 'node:path';
import { AgentGit } from './files/agent-git.ts';
import { Checkout, type Files } from './files/checkout.ts';
import { type GitState, trackedBy } from './files/git-state.ts';
import type { StartCommit } from './files/working-form.ts';
import type { SavedState } from './format.ts';
import type { Edit } from './git/trees.ts';
import type { Submodules } from './submodules/submodules.ts';
import type { WorkspaceSource } from './workspace-source.ts';

/** A workspace's files and git state on disk. It reads them into a `SavedState`, and writes one back. */
export class WorkingState {
  readonly source: WorkspaceSource;
  readonly checkout: Checkout;
  readonly agentGit: AgentGit;
  /** Undefined in a scratch folder. */
  readonly submodules: Submodules | undefined;
  /** The most that a snapshot may hold. */
  readonly maxBytes: number;

  setupChanges: Edit[] = [];
  conflicts: string[] = [];
  submoduleEdits: string[] | undefined;

  /** The tree of the files when they were last read or written. Undefined while they are the start commit's. */
  tree: string | undefined;

  /** The state that was last known to be within the job's scope, unless Sluice has changed the files since. */
  enforced: SavedState | undefined;

  constructor(source: WorkspaceSource, root: string, maxBytes: number) {
    this.source = source;
    this.checkout = new Checkout(source, root, join(source.leasedDir.path, 'index'));
    this.agentGit = new AgentGit(source, this.checkout, maxBytes);
    this.submodules = source.submodulesOf(this.checkout);
    this.maxBytes = maxBytes;
  }

  /** With `maxFileBytes`, the result must be packed, which refuses it if a file was too large to read. */
  async capture(maxFileBytes?: number): Promise<SavedState> {
    const git = await this.agentGit.read();
    return this.stateOf(await this.checkout.read(this.tracked(git), maxFileBytes), git);
  }

  /** Undefined if the state cannot be told from the `written` files alone. */
  async captureWritten(written: string[]): Promise<SavedState | undefined> {
    const before = this.enforced;
    const files = before && (await this.checkout.readWritten(before, written));
    return files && this.stateOf(files, before.git);
  }

  stateOf(files: Files, git: GitState | null): SavedState {
    const start = this.checkout.start.commit;
    this.tree = files.tree;
    return {
      start,
      ...files,
      git,
      setupChanges: this.setupChanges,
      conflicts: this.conflicts,
      submoduleEdits: this.submoduleEdits,
    };
  }

  async apply(saved: SavedState, signal?: AbortSignal): Promise<void> {
    let { start } = this.checkout;
    if (saved.start !== start.commit)
      start = { commit: saved.start, entries: await this.source.objects.list(saved.start) };
    this.tree = saved.tree;
    this.enforced = undefined;
    this.setupChanges = saved.setupChanges;
    this.conflicts = saved.conflicts;
    this.submoduleEdits = saved.submoduleEdits;
    await this.submodules?.removeOutdated(start);
    await this.checkout.write(saved, start, this.tracked(saved.git, start));
    await this.agentGit.write(saved.git);
    await this.submodules?.update(signal);
  }

  /** The paths that are saved even if they are ignored. */
  tracked(git: GitState | null, start: StartCommit = this.checkout.start): Set<string> {
    const tracked = trackedBy(git, start.entries);
    for (const path of this.conflicts) tracked.add(path);
    return tracked;
  }
}
