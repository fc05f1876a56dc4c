import type { Unstorable } from './conversion/converter.ts';
import type { MirroredWorkArea } from './work-areas.ts';

/** Where a job's work starts and lands. Fixed at submission. */
export interface Target {
  /** An absolute path or a git URL. */
  repo: string;
  /** The commit that `base` named. Work starts here until `branch` exists, and from the branch's tip after that. */
  base_commit: string;
  branch: string;
  /** The commit that a new workspace checks out, in place of the branch's tip. */
  start_commit?: string;
}

/** A workspace's saved state. Any machine that can reach the repository can restore it. */
export interface Snapshot {
  /** Two snapshots have the same id exactly when their saved state is equal. */
  id: string;
  /** Versioned, and opaque outside this folder. */
  data: Buffer;
}

/** A commit that is ready to be pushed, with the objects that any machine needs to push it. */
export interface Proposal {
  commit: string;
  /** The paths that it changes. */
  files: string[];
  /** Versioned, and opaque outside this folder. */
  data: Buffer;
}

export type PrepareResult =
  | { kind: 'ready'; proposal: Proposal }
  /** The branch already has the commit of this job's round. */
  | { kind: 'landed'; commit: string; files: string[] }
  /**
   * The job changed nothing that the branch lacks. `submoduleEdits` lists its changes to submodules, which were undone.
   */
  | { kind: 'empty'; submoduleEdits?: string[] }
  /** `git add` would refuse the job's files, or would need a filter that this machine lacks. */
  | ({ kind: 'unstorable' } & Unstorable)
  /** The job's changes conflict with the branch's tip, or these files still have conflict markers. */
  | { kind: 'conflict'; files: string[] };

export type PrepareRevertResult =
  /** `snapshot` has the job's work as uncommitted changes on the revert. It can be read once that has been pushed. */
  | { kind: 'ready'; proposal: Proposal; snapshot: Snapshot }
  /** Nothing is left to undo. */
  | { kind: 'empty' }
  /** Later commits depend on the changes to these files. */
  | { kind: 'conflict'; files: string[] };

export type PushResult =
  /** The branch has the commit, by this push or an earlier one. */
  | { kind: 'landed' }
  /** The branch has moved without the commit, so the caller must prepare a new one. */
  | { kind: 'stale' }
  /** The repository rejected the push, because of a hook, a permission or a checked-out branch. */
  | { kind: 'refused'; message: string }
  /** The repository was unreachable or locked, so the outcome is unknown. The caller must push again. */
  | { kind: 'unknown'; message: string };

export interface CommitInfo {
  jobId: string;
  subject: string;
  body: string;
  /** A user wrote the body, and not an agent. Trailers at its end, such as `Signed-off-by`, then stay trailers. */
  isBodyTrusted?: boolean;
  /** Numbers a job's landings from 0. A job lands again after a revert, or after rework. */
  round?: number;
}

/** The files of a commit. */
export interface Tree {
  paths: string[];
  /** Omits symlinks, and paths that the commit does not have. */
  read(paths: string[]): Promise<Map<string, Buffer>>;
}

/** A changed file's text on each side. A side is undefined if it has no file, and empty if its text was not read. */
export interface FileVersions {
  path: string;
  before: string | undefined;
  after: string | undefined;
  /** Why its text was needed and was not read. */
  unreadReason?: string | undefined;
}

/** What a job's work changes in the commit that it started from. */
export interface WorkDiff {
  paths: string[];
  diffstat: { files: number; insertions: number; deletions: number };
  /** Whether the agent changed a submodule. That was undone, so it is not in the diff. */
  hasSubmoduleEdits: boolean;
  /**
   * Lists every changed file, with the text of those that `needsText` picks, unless binary or over 1 MiB. Of more than
   * 8 MiB of text, the largest files are not read.
   */
  read(needsText: (path: string) => boolean): Promise<FileVersions[]>;
  /**
   * Like `read`, but adds `files`, which the job has already landed, and compares all with what they were before
   * `commit`. Undefined if the repository no longer has that commit.
   */
  readSince(commit: string, files: string[], needsText: (path: string) => boolean): Promise<FileVersions[] | undefined>;
  /** Undefined if the patch is longer than `maxBytes`. */
  patch(maxBytes: number): Promise<string | undefined>;
}

/** One attempt's files. */
export interface Workspace {
  /** The folder with the files. */
  readonly root: string;
  /** Folders outside `root` that the agent's own git commands must be able to read. */
  readonly objectDirs: string[];
  /** The paths of the top-level submodules, as byte strings. */
  readonly submodulePaths: string[];
  /** Describes what this machine could not check out, such as LFS content. This may explain a failed build. */
  unmetRequirements(): Promise<string[]>;
  /** Records all current changes as made by `setup`, so that they do not land as the job's work. */
  recordSetupChanges(): Promise<void>;
  /** Adds a file that is never saved and never lands. Throws if a saved file or a link is in its way. */
  addPrivate(path: string, content: Buffer): Promise<void>;
  /** Throws `SnapshotTooLarge`. Returns `previous` itself, cheaply, if nothing has changed since. */
  snapshot(previous?: Snapshot): Promise<Snapshot>;
  /**
   * Like `snapshot`, but first resets each path that `allows` rejects to its state after `setup`. Changes in submodules
   * are always undone. Conflicted files and conflict notes are always allowed. A child job must call
   * `recordSetupChanges` to keep its parent's changes.
   *
   * A caller that knows every path that has been written since its last call, or since the workspace was opened, passes
   * them as `written`. No other file is then looked at.
   */
  enforceScope(
    allows: ((path: string) => boolean) | undefined,
    previous?: Snapshot,
    written?: string[],
  ): Promise<{ snapshot: Snapshot; undone: string[] }>;
  /**
   * Resets the files to `snapshot`, or to the start commit without one. Ignored files stay. Changes in submodules are
   * undone, unless `afterSetup` says that `setup` made them.
   */
  restore(snapshot?: Snapshot, options?: { afterSetup: boolean }): Promise<void>;
  /** Whether the job has undone a change that `setup` made, or has rewritten a file that `setup` created. */
  overridesSetup(snapshot: Snapshot): Promise<boolean>;
  /** Undoes the changes of `setup` in a workspace just opened from `snapshot`, so that `setup` can run again. */
  undoSetupChanges(snapshot: Snapshot): Promise<void>;
  /** Like `restore` after `setup`, but keeps what this run of `setup` made in place of what `snapshot` has of it. */
  restoreOwnChanges(snapshot: Snapshot): Promise<void>;
  /**
   * Merges the work in `snapshot` onto the branch's current tip as one commit. Does not change the workspace's files.
   */
  prepare(snapshot: Snapshot, info: CommitInfo): Promise<PrepareResult>;
  /** Rebases the work onto the branch's current tip, and returns the conflicted files. */
  rebase(): Promise<string[]>;
  /** Merges the work of a child job that started from `base`, and returns the conflicted files. */
  mergeChild(base: Snapshot | undefined, child: Snapshot): Promise<string[]>;
  /** The paths that the job itself has changed, since the start or since an earlier snapshot. */
  filesChanged(snapshot: Snapshot, since?: Snapshot): Promise<string[]>;
  /** The job's own work in `snapshot`. It can be read until the workspace is closed. */
  diffOf(snapshot: Snapshot): Promise<WorkDiff>;
  /** Whether the saved files are still those of `snapshot`. */
  matches(snapshot: Snapshot): Promise<boolean>;
  /** Removes the empty folders of `snapshot` from a workspace just opened from it. Returns them as byte strings. */
  removeEmptyFolders(snapshot: Snapshot): Promise<string[]>;
  /** The files that the last snapshot or restore covered, as byte strings. Submodules are not among them. */
  savedFiles(): Promise<Set<string>>;
  /** Whether the last snapshot left `path` out because git ignores it. */
  isIgnored(path: string): boolean;
  /** Releases the folder. Safe to call twice. `written` is as in `enforceScope`, but counts from the opening. */
  close(written?: string[]): Promise<void>;
}

/** One machine's mirrors and workspaces. Any number of processes may share its folder. */
export interface Workspaces {
  /**
   * Validates a submission's target without writing to the repository. Throws `InvalidTarget`, which names the field.
   */
  resolve(request: { repo: string; base?: string; branch: string }): Promise<Target>;
  /** The files at `base_commit`, without submodules. */
  readTree(target: Target): Promise<Tree>;
  /** What the repository needs at `base_commit` that this machine lacks, each with its fix. */
  unmetRequirements(target: Target, signal: AbortSignal): Promise<string[]>;
  /** Opens a workspace, restored from `snapshot` if there is one. Without a target, opens a scratch folder. */
  open(target: Target | undefined, snapshot: Snapshot | undefined, signal: AbortSignal): Promise<Workspace>;
  /**
   * Opens a workspace at the commit `at` with `commits` reverted, newest first. `at` defaults to the branch's tip, and
   * is returned as `tip`. A file that conflicts gets its version from before the reverted commit.
   */
  openWithout(
    target: Target,
    commits: string[],
    at: string | undefined,
    signal: AbortSignal,
  ): Promise<{ workspace: Workspace; tip: string }>;
  /** Pushes fast-forward only. Safe to repeat, from any machine, at any later time. */
  push(target: Target, proposal: Proposal): Promise<PushResult>;
  /** Prepares one commit on the branch's tip that reverts a job's `commits`. Skips those that are already reverted. */
  prepareRevert(target: Target, commits: string[], info: CommitInfo): Promise<PrepareRevertResult>;
  /** Returns the files that would conflict if all `commits` were reverted. Their order does not matter. */
  revertConflicts(target: Target, commits: string[]): Promise<string[]>;
  /** Returns the patches of `commits`, concatenated. */
  diffOfCommits(target: Target, commits: string[]): Promise<Buffer>;
  /** The job's work in `snapshot`, as a patch that `git apply` takes. */
  diff(target: Target | undefined, snapshot: Snapshot): Promise<Buffer>;
  /** Calls `use` with a temporary git dir that can read the repository's mirror, for work that needs no checkout. */
  withMirrored<T>(target: Target, use: (area: MirroredWorkArea) => Promise<T>): Promise<T>;
  /** Removes what dead processes left behind, and mirrors that nothing has used for `unusedMs`. */
  sweep(unusedMs: number): Promise<void>;
}
