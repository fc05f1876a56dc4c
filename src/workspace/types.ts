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

export type Prepared =
  | { kind: 'ready'; proposal: Proposal }
  /** The branch already has this job's commit. */
  | { kind: 'landed'; commit: string; files: string[] }
  /** The job changed nothing, or nothing that the branch lacks. */
  | { kind: 'empty' }
  /** Its changes collide with the branch's tip, or these files still hold the markers of an earlier collision. */
  | { kind: 'conflict'; files: string[] };

export type Pushed =
  /** The branch has the commit, by this push or an earlier one. */
  | { kind: 'landed' }
  /** The branch has moved on without it, so it can never land: prepare another. */
  | { kind: 'outrun' }
  /** The repository was reached and would not take it: a hook, a permission, a branch that is checked out. */
  | { kind: 'refused'; message: string }
  /** The repository could not be reached, so nobody knows. Ask again. */
  | { kind: 'unknown'; message: string };

export interface CommitNote {
  jobId: string;
  subject: string;
  body: string;
}

/** One attempt's files. */
export interface Workspace {
  /** The folder with the files. */
  readonly root: string;
  /** Folders outside `root` that the agent's own git commands must be able to read. */
  readonly borrows: string[];
  /** Says that the files now differ from the start only by what `setup` left, which must not land as the job's work. */
  markSetUp(): Promise<void>;
  /** Throws `SnapshotTooLarge`. Returns `previous` itself, cheaply, if nothing has changed since. */
  snapshot(previous?: Snapshot): Promise<Snapshot>;
  /** Makes all that is saved as it was in `snapshot` (as at the start, without one). Ignored files stay. */
  restore(snapshot?: Snapshot): Promise<void>;
  /** Merges the work in `snapshot` onto the branch's present tip, as one commit, without touching any files. */
  prepare(snapshot: Snapshot, note: CommitNote): Promise<Prepared>;
  /** Moves the work onto the branch's present tip, and returns the files that are left in conflict. */
  rebase(): Promise<string[]>;
  /** Gives the folder up. Safe to call twice. */
  close(): Promise<void>;
}

/** One machine's mirrors and workspaces. Any number of processes may share its folder. */
export interface Workspaces {
  /** Checks a submission. Throws `BadTarget`, which names the field at fault. Never writes to the repository. */
  resolve(request: { repo: string; base?: string; branch: string }): Promise<Target>;
  /** Without a target, an empty scratch folder. With a snapshot, the files as they were then. */
  open(target: Target | undefined, snapshot: Snapshot | undefined, signal: AbortSignal): Promise<Workspace>;
  /** Pushes fast-forward only. Safe to repeat, from any machine, at any later time. */
  push(target: Target, proposal: Proposal): Promise<Pushed>;
  /** Creates the branch at `base_commit` unless it exists, so that a job that changed nothing still has one. */
  ensureBranch(target: Target): Promise<void>;
  /** The job's work in `snapshot`, as a patch that `git apply` takes. */
  diff(target: Target | undefined, snapshot: Snapshot): Promise<Buffer>;
  /** Removes what dead processes left behind, and mirrors that nothing has used for `unusedMs`. */
  sweep(unusedMs: number): Promise<void>;
}
