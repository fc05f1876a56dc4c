import { fail } from '../jobs/outcome.ts';
import { writableIn } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { messageOf } from '../jobs/text.ts';
import type { Journal } from '../store/jobs/journal.ts';
import { targetOf } from '../workspace/target.ts';
import type { Snapshot } from '../workspace/types.ts';
import { type PromptContext, RESULTS_PATH } from './prompt-context.ts';
import { closeWorkspace, type OpenWorkspace, type SetupContext, setUpWorkspace } from './setup.ts';
import type { Stopwatch } from './stopwatch.ts';

export interface LazyWorkspaceOptions extends SetupContext {
  spec: JobSpec;
  journal: Journal;
  promptContext: PromptContext;
  stopwatch: Stopwatch;
  signal: AbortSignal;
}

/** An attempt's workspace and shell, opened on first use. */
export class LazyWorkspace {
  readonly #options: LazyWorkspaceOptions;
  #opening: Promise<OpenWorkspace> | undefined;
  #opened: Partial<OpenWorkspace> = {};
  #saved: Snapshot | undefined;

  constructor(options: LazyWorkspaceOptions) {
    this.#options = options;
  }

  get isOpen(): boolean {
    return this.#opening !== undefined;
  }

  /** Restores the files of the last checkpoint and runs `setup`. Later calls return the same workspace. */
  open(): Promise<OpenWorkspace> {
    this.#opening ??= this.#options.stopwatch.time('setup', () => this.#open());
    return this.#opening;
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

  /**
   * Undoes changes outside the job's scope or in a submodule, and takes a snapshot for the next checkpoint. `snapshot`
   * is undefined if no file has changed since the previous one.
   */
  async captureChanges(): Promise<{ snapshot: Snapshot | undefined; undone: string[] }> {
    if (!this.#opening) return { snapshot: undefined, undone: [] };
    const { workspace } = await this.#opening;
    const { scope } = this.#options.spec;
    const before = this.#saved;
    const { snapshot, undone } = await workspace.enforceScope(scope && writableIn(scope), before);
    this.#saved = snapshot;
    return { snapshot: snapshot === before ? undefined : snapshot, undone };
  }

  async close(): Promise<void> {
    await this.#opening?.catch(() => {});
    await closeWorkspace(this.#options, this.#opened);
  }

  async #open(): Promise<OpenWorkspace> {
    const { spec, journal, promptContext, workspaces, shells, signal } = this.#options;
    const saved = await this.savedSnapshot();
    const workspace = await workspaces.open(targetOf(spec), saved, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      return fail('setup_failed', `The workspace could not be created. ${messageOf(error)}`);
    });
    this.#opened.workspace = workspace;
    const shell = await shells.open(workspace, spec.env ?? {});
    this.#opened.shell = shell;
    const results = await promptContext.resultsFile();
    if (results) await workspace.addPrivate(RESULTS_PATH, results);
    if (spec.setup) await this.#setUp({ workspace, shell }, saved);
    // Treat a parent's changes like the output of `setup`: keep them, but do not count them as the child's work.
    if (saved && saved.id === journal.inherited) await workspace.recordSetupChanges();
    return { workspace, shell };
  }

  async #setUp({ workspace, shell }: OpenWorkspace, saved: Snapshot | undefined): Promise<void> {
    const { spec, signal } = this.#options;
    const setUp = () => setUpWorkspace(this.#options, { spec, workspace, shell, saved, signal });
    let failure = await setUp();
    if (failure && saved) {
      // The agent's unfinished work may have broken `setup`. Run it without that work, so that the agent can start and
      // fix it.
      await workspace.restore();
      failure = await setUp();
    }
    if (failure) fail('setup_failed', [failure, ...(await workspace.unmetRequirements())].join('\n\n'));
    if (!saved) await workspace.recordSetupChanges();
  }
}
