import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../jobs/text.ts';
import type { Checkpoint } from '../../store/jobs/journal.ts';
import type { Snapshot } from '../../workspace/types.ts';
import type { RunnerContext } from '../runner.ts';
import { ChangeDetector } from './change-detector.ts';
import { parseProgress, progressPath, readProgress, writeProgress } from './progress-file.ts';

const INTERVAL_MS = 2000;
/** In a large workspace the interval grows, so that snapshots take no more than this share of the time. */
const MAX_BUSY_SHARE = 0.1;
/** The most undone paths to store. A prompt lists fewer than this. */
const MAX_UNDONE = 200;

/** The runner's state, stored as JSON with the snapshot. It exists only if the program has been started before. */
interface State {
  /** The content of the progress file. */
  progress?: string;
  /** The paths whose changes were undone, as outside the scope or in a submodule. The next run's prompt lists them. */
  undone: string[];
  /** The program's output, if its last run finished. */
  result?: string;
}

/** Saves a program's files and progress file, both while it runs (a live checkpoint) and when it ends. */
export class CommandCheckpointer {
  readonly #context: RunnerContext;
  readonly #ended = new AbortController();
  readonly #detector = new ChangeDetector();
  #state: State | undefined;
  #snapshot: Snapshot | undefined;
  #queue: Promise<void> = Promise.resolve();
  /** Why the last live checkpoint failed, so that a repeated failure is logged once. */
  #lastFailure: string | undefined;

  private constructor(context: RunnerContext, state: State | undefined, snapshot: Snapshot | undefined) {
    this.#context = context;
    this.#state = state;
    this.#snapshot = snapshot;
  }

  static async load(context: RunnerContext): Promise<CommandCheckpointer> {
    const [record] = await context.journal.runnerState();
    return new CommandCheckpointer(
      context,
      record ? (JSON.parse(record) as State) : undefined,
      await context.lazyWorkspace.savedSnapshot(),
    );
  }

  /** The output of a finished run, unless the job has a note that requires another run. */
  get result(): string | undefined {
    return this.#context.journal.note ? undefined : this.#state?.result;
  }

  get undone(): string[] {
    return this.#state?.undone ?? [];
  }

  /** Enforces the scope on saved work. A crash leaves an unchecked live snapshot, and a retry may narrow the scope. */
  async undoScopeViolations(): Promise<void> {
    const { lazyWorkspace, spec } = this.#context;
    if (!spec.scope || !(await lazyWorkspace.ownSnapshot())) return;
    const { snapshot, undone } = await this.#captureChanges();
    if (undone.length > 0) await this.#save({ undone: this.#mergeUndone(undone), result: undefined }, { snapshot });
  }

  /** Starts the periodic checkpoints. Returns the environment variables that let the program resume. */
  async begin(): Promise<Record<string, string>> {
    const { lazyWorkspace } = this.#context;
    const { shell } = await lazyWorkspace.open();
    const isResuming = this.#state !== undefined || (await lazyWorkspace.ownSnapshot()) !== undefined;
    await writeProgress(shell, this.#state?.progress);
    await this.#save({ result: undefined }, {});
    void this.#savePeriodically();
    return { SLUICE_PROGRESS_FILE: progressPath(shell), ...(isResuming && { SLUICE_RESUMING: '1' }) };
  }

  /**
   * Saves a checkpoint while the program runs, without undoing scope violations. A failure is only logged, because it
   * may be temporary: a file can vanish while git reads it, or be too large for a moment. A lasting failure makes `end`
   * throw.
   */
  saveLive(): Promise<void> {
    this.#queue = this.#queue.then(() => this.#saveLive()).catch((error: unknown) => this.#onLiveFailure(error));
    return this.#queue;
  }

  /** Saves the final checkpoint after the program has exited. `result` is its output, if it finished. */
  async end(result: string | undefined): Promise<void> {
    this.#ended.abort();
    await this.#queue;
    const progress = await this.#readProgress();
    const { snapshot, undone } = await this.#captureChanges([]);
    // A run remembers nothing of earlier runs, so undone paths stay in the prompt until a run finishes.
    if (result === undefined) await this.#save({ progress, undone: this.#mergeUndone(undone) }, { snapshot });
    else await this.#save({ progress, undone: undone.slice(0, MAX_UNDONE), result }, { snapshot, note: null });
  }

  async #savePeriodically(): Promise<void> {
    const { signal } = this.#ended;
    for (let tookMs = 0; !signal.aborted; ) {
      await sleep(Math.max(INTERVAL_MS, tookMs / MAX_BUSY_SHARE), undefined, { signal }).catch(() => {});
      const startedAt = performance.now();
      await this.saveLive();
      tookMs = performance.now() - startedAt;
    }
  }

  async #saveLive(): Promise<void> {
    if (this.#ended.signal.aborted) return;
    const { workspace } = await this.#context.lazyWorkspace.open();
    // Read the progress before the files, so that it never reports work that the snapshot lacks.
    const progress = await this.#readProgress();
    const snapshot = this.#detector.mayHaveChanged(workspace.root)
      ? await workspace.snapshot(this.#snapshot)
      : undefined;
    await this.#save({ progress }, { snapshot });
    this.#lastFailure = undefined;
  }

  #onLiveFailure(err: unknown): void {
    this.#detector.reset();
    const cause = messageOf(err);
    if (cause !== this.#lastFailure) this.#context.log.warn({ err }, 'Could not save a live checkpoint');
    this.#lastFailure = cause;
  }

  async #readProgress(): Promise<string | undefined> {
    const { lazyWorkspace, redact } = this.#context;
    const text = await readProgress((await lazyWorkspace.open()).shell, this.#state?.progress);
    return text && redact(text);
  }

  /**
   * Always returns the snapshot. `lazyWorkspace` omits one that equals its last, but it does not know of live
   * snapshots.
   */
  async #captureChanges(written?: string[]): Promise<{ snapshot: Snapshot | undefined; undone: string[] }> {
    const { lazyWorkspace } = this.#context;
    await lazyWorkspace.open();
    const { undone } = await lazyWorkspace.captureChanges(written);
    return { snapshot: await lazyWorkspace.savedSnapshot(), undone };
  }

  #mergeUndone(undone: string[]): string[] {
    return [...new Set([...undone, ...this.undone])].slice(0, MAX_UNDONE);
  }

  /**
   * Skips the write if nothing changed. Every checkpoint resets the crash counter, so empty ones would hide a crash
   * loop.
   */
  async #save(changes: Partial<State>, { snapshot, note }: Pick<Checkpoint, 'snapshot' | 'note'>): Promise<void> {
    const state = { undone: [], ...this.#state, ...changes };
    const record = JSON.stringify(state);
    const checkpoint: Checkpoint = {
      runnerState: record === JSON.stringify(this.#state) ? undefined : { replace: [record] },
      snapshot: snapshot?.id === this.#snapshot?.id ? undefined : snapshot,
      progress: state.progress === this.#state?.progress ? undefined : parseProgress(state.progress),
      note,
    };
    if (Object.values(checkpoint).some((part) => part !== undefined)) await this.#context.save(checkpoint);
    this.#state = state;
    this.#snapshot = snapshot ?? this.#snapshot;
  }
}
