import { fail } from '../jobs/outcome.ts';
import { writableIn } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';
import type { Journal } from '../store/jobs/journal.ts';
import { targetOf } from '../workspace/target.ts';
import type { Snapshot, WorkDiff } from '../workspace/types.ts';
import { EMPTY_DIFF } from '../workspace/work-diff.ts';
import { IgnoredWrites } from './ignored-writes.ts';
import { type PromptContext, RESULTS_PATH } from './prompt-context.ts';
import { closeWorkspace, failToOpen, type OpenWorkspace, type SetupContext, setUpWorkspace } from './setup.ts';
import { missingIn, SetupBaseline, setupInputTest } from './setup-baseline.ts';
import type { Stopwatch } from './stopwatch.ts';
import { waitForSubmodules } from './submodule-outage.ts';
import { WriteLog } from './write-log.ts';

export interface LazyWorkspaceOptions extends SetupContext {
  spec: JobSpec;
  journal: Journal;
  promptContext: PromptContext;
  stopwatch: Stopwatch;
  signal: AbortSignal;
}

export interface CapturedChanges {
  /** Undefined if no file has changed since the previous snapshot. */
  snapshot: Snapshot | undefined;
  undone: string[];
  /** The files that the agent has just written, and that git ignores. */
  ignored: string[];
}

/** An open workspace, with what is known of how it was set up. */
interface Prepared extends OpenWorkspace {
  openedFrom: Snapshot | undefined;
  /** Why `setup` failed on the saved work, if it then had to run without that work. */
  setupFailure: string | undefined;
  /** Recorded only for a job whose `verify` needs a clean workspace. Without it, `openClean` opens a new one. */
  baseline: SetupBaseline | undefined;
  ignoredWrites: IgnoredWrites;
  writeLog: WriteLog;
}

/** An attempt's workspace and shell, opened on first use. */
export class LazyWorkspace {
  /** The ignored files that the agent has written. Those of an earlier workspace are gone, and stay listed. */
  ignoredWrites: string[];
  readonly #options: LazyWorkspaceOptions;
  /** An agent that is sent back for such a file cannot delete it, because it is gone. Working on without it is the fix. */
  readonly #forgetsIgnoredWrites: boolean;
  #opening: Promise<Prepared> | undefined;
  #opened: Partial<OpenWorkspace> = {};
  #saved: Snapshot | undefined;
  #diff: { of: Snapshot; diff: WorkDiff } | undefined;

  constructor(options: LazyWorkspaceOptions) {
    this.#options = options;
    this.ignoredWrites = options.journal.pipeline.ignored_writes ?? [];
    this.#forgetsIgnoredWrites =
      options.journal.note !== undefined && (options.spec.reject_flags ?? []).includes('ignored_file_written');
  }

  get isOpen(): boolean {
    return this.#opening !== undefined;
  }

  /**
   * Restores the files of the last checkpoint and runs `setup`. Later calls return the same workspace. A caller
   * that writes there other than through the shell must add the path to `writeLog`.
   */
  open(): Promise<OpenWorkspace & Pick<Prepared, 'writeLog'>> {
    return this.#prepared();
  }

  /**
   * Like `open`, but leaves only the last checkpoint's files and what `setup` made. Usually that means removing what
   * else the agent added. If the agent changed an input or a result of `setup`, the workspace is opened anew.
   */
  async openClean(): Promise<OpenWorkspace & Pick<Prepared, 'setupFailure'>> {
    const prepared = await this.#prepared();
    if (await this.#cleanInPlace(prepared)) return prepared;
    await this.close();
    const reopened = await this.#prepared({ isForVerify: true });
    await reopened.baseline?.removeAdded().catch(() => {});
    return reopened;
  }

  /** The snapshot of the last checkpoint, if the job has ever changed a file. */
  async savedSnapshot(): Promise<Snapshot | undefined> {
    this.#saved ??= await this.#options.journal.snapshot();
    return this.#saved;
  }

  /** Like `savedSnapshot`, but undefined for a child that has only the snapshot inherited from its parent. */
  async ownSnapshot(): Promise<Snapshot | undefined> {
    const saved = await this.savedSnapshot();
    return saved?.id === this.#options.journal.inherited ? undefined : saved;
  }

  /** What the last checkpoint would land. */
  async diff(): Promise<WorkDiff> {
    const snapshot = await this.ownSnapshot();
    if (!snapshot) return EMPTY_DIFF;
    if (this.#diff?.of !== snapshot)
      this.#diff = { of: snapshot, diff: await (await this.open()).workspace.diffOf(snapshot) };
    return this.#diff.diff;
  }

  /**
   * Undoes changes outside the job's scope or in a submodule, and takes a snapshot for the next checkpoint. `written`
   * is given if the agent has run, and lists the paths that its tool calls named.
   */
  async captureChanges(written?: string[]): Promise<CapturedChanges> {
    if (!this.#opening) return { snapshot: undefined, undone: [], ignored: [] };
    const { workspace, ignoredWrites, writeLog } = await this.#opening;
    const { scope } = this.#options.spec;
    const before = this.#saved;
    const { snapshot, undone } = await workspace.enforceScope(
      scope && writableIn(scope),
      before,
      writeLog.takeRecent(),
    );
    this.#saved = snapshot;

    if (written && this.#forgetsIgnoredWrites) this.ignoredWrites = [];
    const earlier = this.ignoredWrites.filter((path) => !ignoredWrites.paths.includes(path));
    const ignored = await ignoredWrites.update(written ?? []);
    this.ignoredWrites = [...new Set([...earlier, ...ignoredWrites.paths])];
    return { snapshot: snapshot === before ? undefined : snapshot, undone, ignored };
  }

  /** Undoes what has been written to saved files since the last checkpoint, for example by `verify`. */
  async discardUnsaved(): Promise<void> {
    const saved = await this.savedSnapshot();
    if (!saved || !this.#opening) return;
    const { workspace } = await this.#opening;
    if (!(await workspace.matches(saved))) await workspace.restore(saved);
  }

  /** Releases the workspace. The next `open` restores the last checkpoint in a new one. */
  async close(): Promise<void> {
    const prepared = await this.#opening?.catch(() => undefined);
    const opened = this.#opened;
    [this.#opening, this.#opened, this.#diff] = [undefined, {}, undefined];
    await closeWorkspace(this.#options, opened, prepared?.writeLog.all());
  }

  #prepared({ isForVerify = false } = {}): Promise<Prepared> {
    this.#opening ??= this.#options.stopwatch.time('setup', () => this.#open(isForVerify));
    return this.#opening;
  }

  async #open(isForVerify: boolean): Promise<Prepared> {
    const { spec, journal, promptContext, workspaces, shells, signal } = this.#options;
    const saved = await this.savedSnapshot();
    const workspace = await workspaces
      .open(targetOf(spec), saved, signal)
      .catch((error: unknown) => failToOpen('The workspace', error, signal));
    this.#opened.workspace = workspace;
    await waitForSubmodules(workspace, spec.repo);
    const shell = await shells.open(workspace, spec.env ?? {});
    this.#opened.shell = shell;
    const opened = { workspace, shell };
    const results = await promptContext.resultsFile();
    if (results) await workspace.addPrivate(RESULTS_PATH, results);
    const needsBaseline = spec.verify !== undefined && spec.verify_in === 'clean';
    // A `setup` that applies a patch or makes a link would fail on its own earlier changes, and so fail `verify`.
    if (needsBaseline && saved) await workspace.undoSetupChanges(saved);
    // Empty folders do not land. With the saved ones out of the way, those that exist after `setup` are its own.
    const emptyFolders = needsBaseline && saved ? await workspace.removeEmptyFolders(saved) : [];
    const setupFailure = spec.setup && (await this.#setUp(opened, saved));
    const agentFolders = await missingIn(workspace.root, emptyFolders);
    // The snapshot may hold an older result of `setup`, for example from before a rebase. `verify` must not see that.
    const isOutdated = needsBaseline && saved && spec.setup && !isForVerify && !(await workspace.matches(saved));
    // `setup` sees the agent's saved changes, but any edit that it makes to them is undone.
    if (saved && isForVerify) await workspace.restoreOwnChanges(saved);
    else if (saved && (spec.setup || emptyFolders.length > 0)) await workspace.restore(saved, { afterSetup: true });
    // Treat a parent's changes like the output of `setup`: keep them, but do not count them as the child's work.
    if (saved ? saved.id === journal.inherited : spec.setup) await workspace.recordSetupChanges();

    // A baseline that cannot be read only costs time: the workspace is then opened anew for `verify`.
    const baseline =
      needsBaseline && !isOutdated
        ? await SetupBaseline.record(opened, agentFolders).catch(() => undefined)
        : undefined;
    const ignoredWrites = new IgnoredWrites(opened, spec);
    const writeLog = new WriteLog(shell, { hasSetup: Boolean(spec.setup) });
    return { ...opened, openedFrom: saved, setupFailure, baseline, ignoredWrites, writeLog };
  }

  /** Returns why `setup` failed on the saved work, if it passed only without that work. */
  async #setUp({ workspace, shell }: OpenWorkspace, saved: Snapshot | undefined): Promise<string | undefined> {
    const { spec, signal } = this.#options;
    const setUp = () => setUpWorkspace(this.#options, { spec, workspace, shell, saved, signal });
    const firstFailure = await setUp();
    let failure = firstFailure;
    if (failure && saved) {
      // The agent's unfinished work may have broken `setup`. Run it without that work, so that the agent can start and
      // fix it.
      await workspace.restore();
      failure = await setUp();
    }
    if (failure) fail('setup_failed', [failure, ...(await workspace.unmetRequirements())].join('\n\n'));
    return firstFailure;
  }

  async #cleanInPlace({ workspace, openedFrom, setupFailure, baseline }: Prepared): Promise<boolean> {
    const saved = await this.savedSnapshot();
    if (saved && (await workspace.overridesSetup(saved))) return false;
    if (saved && saved !== openedFrom) {
      const changed = openedFrom ? await workspace.filesChanged(saved, openedFrom) : (await this.diff()).paths;
      if (setupFailure || changed.some(setupInputTest(this.#options.spec))) return false;
    }
    return (await baseline?.removeAdded().catch(() => false)) ?? false;
  }
}
