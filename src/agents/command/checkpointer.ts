import { setTimeout as sleep } from 'node:timers/promises';
import type { Checkpoint } from '../../store/jobs/journal.ts';
import type { Snapshot } from '../../workspace/types.ts';
import type { RunnerContext } from '../runner.ts';
import { ChangeDetector } from './change-detector.ts';
import { parseProgress, progressPath, readProgress, writeProgress } from './progress-file.ts';

const INTERVAL_MS = 2000;
/** In a large workspace the interval grows, so that snapshots take no more than this share of the time. */
const MAX_BUSY_SHARE = 0.1;
/** More than a prompt would list. */
const MAX_UNDONE = 200;

/** What is saved beside the files. That there is one at all says that the program has been started before. */
interface State {
  /** The text of its progress file. */
  progress?: string;
  /** The paths outside its scope or in a submodule that were put back, which its next run is told. */
  undone: string[];
  /** Its output, if its last run finished. */
  result?: string;
}

/** Saves a program's files and its progress file: as it works, and when it ends. */
export class CommandCheckpointer {
  readonly #context: RunnerContext;
  readonly #ended = new AbortController();
  readonly #detector = new ChangeDetector();
  #state: State | undefined;
  #snapshot: Snapshot | undefined;
  #queue: Promise<void> = Promise.resolve();

  private constructor(context: RunnerContext, state: State | undefined, snapshot: Snapshot | undefined) {
    this.#context = context;
    this.#state = state;
    this.#snapshot = snapshot;
  }

  static async load(context: RunnerContext): Promise<CommandCheckpointer> {
    const [record] = await context.journal.state();
    return new CommandCheckpointer(
      context,
      record ? (JSON.parse(record) as State) : undefined,
      await context.lazyWorkspace.savedSnapshot(),
    );
  }

  /** The output of a run that finished, unless its work has been sent back since. */
  get result(): string | undefined {
    return this.#context.journal.note ? undefined : this.#state?.result;
  }

  get undone(): string[] {
    return this.#state?.undone ?? [];
  }

  /** A crash leaves a snapshot that was never held to the scope, and a retry may have narrowed that. */
  async undoScopeViolations(): Promise<void> {
    const { lazyWorkspace, spec } = this.#context;
    if (!spec.scope || !(await lazyWorkspace.ownSnapshot())) return;
    const { snapshot, undone } = await this.#enforceScope();
    if (undone.length > 0) await this.#save({ undone: this.#with(undone), result: undefined }, { snapshot });
  }

  /** Starts saving, and gives the variables by which the program finds what an earlier run left. */
  async begin(): Promise<Record<string, string>> {
    const { lazyWorkspace } = this.#context;
    const { shell } = await lazyWorkspace.open();
    const isResuming = this.#state !== undefined || (await lazyWorkspace.ownSnapshot()) !== undefined;
    await writeProgress(shell, this.#state?.progress);
    await this.#save({ result: undefined }, {});
    void this.#saveRegularly();
    return { SLUICE_PROGRESS_FILE: progressPath(shell), ...(isResuming && { SLUICE_RESUMING: '1' }) };
  }

  /**
   * Saves while the program runs, so it undoes nothing. Nor does it fail: files may be vanishing under git's hands, or
   * be too large only for the moment, and a fault that lasts is met again by `end`.
   */
  saveLive(): Promise<void> {
    this.#queue = this.#queue.then(() => this.#saveLive()).catch(() => this.#detector.reset());
    return this.#queue;
  }

  /** Once the program is gone. `result` is its output, if it finished. */
  async end(result: string | undefined): Promise<void> {
    this.#ended.abort();
    await this.#queue;
    const progress = await this.#readProgress();
    const { snapshot, undone } = await this.#enforceScope();
    // Each run starts with no memory, so what it was told is told again until one finishes.
    if (result === undefined) await this.#save({ progress, undone: this.#with(undone) }, { snapshot });
    else await this.#save({ progress, undone: undone.slice(0, MAX_UNDONE), result }, { snapshot, note: null });
  }

  async #saveRegularly(): Promise<void> {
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
    // It is read before the files, so that it never claims work that they lack.
    const progress = await this.#readProgress();
    const snapshot = this.#detector.mayHaveChanged(workspace.root)
      ? await workspace.snapshot(this.#snapshot)
      : undefined;
    await this.#save({ progress }, { snapshot });
  }

  async #readProgress(): Promise<string | undefined> {
    const { lazyWorkspace, redact } = this.#context;
    const text = await readProgress((await lazyWorkspace.open()).shell, this.#state?.progress);
    return text && redact(text);
  }

  /** The desk compares with the last snapshot that it took itself, and live ones may have been saved since. */
  async #enforceScope(): Promise<{ snapshot: Snapshot | undefined; undone: string[] }> {
    const { lazyWorkspace } = this.#context;
    await lazyWorkspace.open();
    const { undone } = await lazyWorkspace.captureChanges();
    return { snapshot: await lazyWorkspace.savedSnapshot(), undone };
  }

  #with(undone: string[]): string[] {
    return [...new Set([...undone, ...this.undone])].slice(0, MAX_UNDONE);
  }

  /** Writes only what is new, since any checkpoint tells a job that keeps killing its worker from one that is getting on. */
  async #save(changes: Partial<State>, { snapshot, note }: Pick<Checkpoint, 'snapshot' | 'note'>): Promise<void> {
    const state = { undone: [], ...this.#state, ...changes };
    const record = JSON.stringify(state);
    const checkpoint: Checkpoint = {
      state: record === JSON.stringify(this.#state) ? undefined : { replace: [record] },
      snapshot: snapshot?.id === this.#snapshot?.id ? undefined : snapshot,
      progress: state.progress === this.#state?.progress ? undefined : parseProgress(state.progress),
      note,
    };
    if (Object.values(checkpoint).some((part) => part !== undefined)) await this.#context.save(checkpoint);
    this.#state = state;
    this.#snapshot = snapshot ?? this.#snapshot;
  }
}
