import type { Unstorable } from './conversion/converter.ts';

/** Where a job's work starts and lands. Fixed at submission. */
export interface Target {
  /** An absolute path or a git URL. */
  repo: string;
  /** The commit that `base` named. Work starts here until `branch` exists, and from the branch's tip after that. */
  base_commit: string;
  branch: string;
}

/** A workspace at one moment, whole enough for any machine with the repository to rebuild it. */
export interface Snapshot {
  /** Equal for two snapshots exactly when nothing that is saved differs. */
  id: string;
  /** Versioned, and opaque outside this folder. */
  data: Buffer;
}

/** A commit that is ready to be pushed, whole enough for any machine to push it. */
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
  /** The job changed nothing, or nothing that the branch lacks. `submoduleEdits` are changes of its that were undone. */
  | { kind: 'empty'; submoduleEdits?: string[] }
  /** `git add` would refuse its files, or would need a filter that this machine lacks. */
  | ({ kind: 'unstorable' } & Unstorable)
  /** Its changes collide with the branch's tip, or these files still hold the markers of an earlier collision. */
  | { kind: 'conflict'; files: string[] };

export type PrepareRevertResult =
  /** `snapshot` has the job's work as uncommitted changes on the revert. It can be read once that has been pushed. */
  | { kind: 'ready'; proposal: Proposal; snapshot: Snapshot }
  /** Nothing is left to undo. */
  | { kind: 'empty' }
  /** Later work in these files builds on what would be taken off. */
  | { kind: 'conflict'; files: string[] };

export type PushResult =
  /** The branch has the commit, by this push or an earlier one. */
  | { kind: 'landed' }
  /** The branch has moved on without it, so it can never land: prepare another. */
  | { kind: 'stale' }
  /** The repository was reached and would not take it: a hook, a permission, a branch that is checked out. */
  | { kind: 'refused'; message: string }
  /** The repository could not be reached, so nobody knows. Ask again. */
  | { kind: 'unknown'; message: string };

export interface CommitInfo {
  jobId: string;
  subject: string;
  body: string;
  /** Tells a job's landings apart: it lands again after a revert, or to mend its work. The first is 0. */
  round?: number;
}

/** The files of a commit. */
export interface Tree {
  paths: string[];
  /** Leaves out links, and paths that the commit does not have. */
  read(paths: string[]): Promise<Map<string, Buffer>>;
}

/** One attempt's files. */
export interface Workspace {
  /** The folder with the files. */
  readonly root: string;
  /** Folders outside `root` that the agent's own git commands must be able to read. */
  readonly objectDirs: string[];
  /** The paths of the top-level submodules, as byte strings. */
  readonly submodulePaths: string[];
  /** What the files lack because this machine does, such as the content of LFS files. It may explain a failed build. */
  unmetRequirements(): Promise<string[]>;
  /** Says that the files now differ from the start only by what `setup` left, which must not land as the job's work. */
  recordSetupChanges(): Promise<void>;
  /** Adds a file that is never saved and never lands. Throws if a saved file or a link is in its way. */
  addPrivate(path: string, content: Buffer): Promise<void>;
  /** Throws `SnapshotTooLarge`. Returns `previous` itself, cheaply, if nothing has changed since. */
  snapshot(previous?: Snapshot): Promise<Snapshot>;
  /**
   * Like `snapshot`, but first puts each path that `allows` refuses back as it was at the start, or as `setup` left it.
   * Paths in submodules are never allowed. Files in conflict and their notes always are.
   * A child must `markSetUp` to keep its parent's changes.
   */
  enforceScope(
    allows: ((path: string) => boolean) | undefined,
    previous?: Snapshot,
  ): Promise<{ snapshot: Snapshot; undone: string[] }>;
  /**
   * Resets the files to `snapshot`, or to the start commit without one. Ignored files stay. Changes in submodules are
   * undone, unless `afterSetup` says that `setup` made them.
   */
  restore(snapshot?: Snapshot, options?: { afterSetup: boolean }): Promise<void>;
  /** Merges the work in `snapshot` onto the branch's present tip, as one commit, without touching any files. */
  prepare(snapshot: Snapshot, info: CommitInfo): Promise<PrepareResult>;
  /** Moves the work onto the branch's present tip, and returns the files that are left in conflict. */
  rebase(): Promise<string[]>;
  /** Merges in the work of a child that was opened from `base`, and returns the files that this leaves in conflict. */
  mergeChild(base: Snapshot | undefined, child: Snapshot): Promise<string[]>;
  /** The paths that the job itself has changed, since the start or since an earlier snapshot. */
  filesChanged(snapshot: Snapshot, since?: Snapshot): Promise<string[]>;
  /** Gives the folder up. Safe to call twice. */
  close(): Promise<void>;
}

/** One machine's mirrors and workspaces. Any number of processes may share its folder. */
export interface Workspaces {
  /** Checks a submission. Throws `InvalidTarget`, which names the field at fault. Never writes to the repository. */
  resolve(request: { repo: string; base?: string; branch: string }): Promise<Target>;
  /** The files at `base_commit`, without submodules. */
  readTree(target: Target): Promise<Tree>;
  /** What the repository needs at `base_commit` that this machine lacks, each with its fix. */
  unmetRequirements(target: Target, signal: AbortSignal): Promise<string[]>;
  /** Without a target, an empty scratch folder. With a snapshot, the files as they were then. */
  open(target: Target | undefined, snapshot: Snapshot | undefined, signal: AbortSignal): Promise<Workspace>;
  /**
   * The commit `at` (by default the branch's tip; returned as `tip`) with `commits` taken off, newest first. A file in
   * which that conflicts gets its version from before the commit.
   */
  openWithout(
    target: Target,
    commits: string[],
    at: string | undefined,
    signal: AbortSignal,
  ): Promise<{ workspace: Workspace; tip: string }>;
  /** Pushes fast-forward only. Safe to repeat, from any machine, at any later time. */
  push(target: Target, proposal: Proposal): Promise<PushResult>;
  /** One commit on the branch's tip that takes a job's `commits` off, apart from those that are off already. */
  prepareRevert(target: Target, commits: string[], info: CommitInfo): Promise<PrepareRevertResult>;
  /** The files that would conflict if all these commits, given in any order, were taken off the branch. */
  revertConflicts(target: Target, commits: string[]): Promise<string[]>;
  /** Their patches, one after another. */
  diffOfCommits(target: Target, commits: string[]): Promise<Buffer>;
  /** The job's work in `snapshot`, as a patch that `git apply` takes. */
  diff(target: Target | undefined, snapshot: Snapshot): Promise<Buffer>;
  /** Removes what dead processes left behind, and mirrors that nothing has used for `unusedMs`. */
  sweep(unusedMs: number): Promise<void>;
}
