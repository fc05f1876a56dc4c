import { setTimeout as sleep } from 'node:timers/promises';
import type { Checkpoint } from '../../store/journal.ts';
import type { Snapshot } from '../../workspace/types.ts';
import type { Session } from '../runner.ts';
import { ChangeDetector } from './change-detector.ts';
import { progressIn, progressPath, readProgress, writeProgress } from './progress-file.ts';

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
export class Keeper {
  readonly #session: Session;
  readonly #ended = new AbortController();
  readonly #detector = new ChangeDetector();
  #state: State | undefined;
  #snapshot: Snapshot | undefined;
  #queue: Promise<void> = Promise.resolve();

  private constructor(session: Session, state: State | undefined, snapshot: Snapshot | undefined) {
    this.#session = session;
    this.#state = state;
    this.#snapshot = snapshot;
  }

  static async load(session: Session): Promise<Keeper> {
    const [record] = await session.journal.state();
    return new Keeper(session, record ? (JSON.parse(record) as State) : undefined, await session.desk.saved());
  }

  /** The output of a run that finished, unless its work has been sent back since. */
  get result(): string | undefined {
    return this.#session.journal.note ? undefined : this.#state?.result;
  }

  get undone(): string[] {
    return this.#state?.undone ?? [];
  }

  /** A crash leaves a snapshot that was never held to the scope, and a retry may have narrowed that. */
  async undoStrays(): Promise<void> {
    const { desk, spec } = this.#session;
    if (!spec.scope || !(await desk.ownWork())) return;
    const { snapshot, undone } = await this.#confine();
    if (undone.length > 0) await this.#save({ undone: this.#with(undone), result: undefined }, { snapshot });
  }

  /** Starts saving, and gives the variables by which the program finds what an earlier run left. */
  async begin(): Promise<Record<string, string>> {
    const { desk } = this.#session;
    const { shell } = await desk.open();
    const isResuming = this.#state !== undefined || (await desk.ownWork()) !== undefined;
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
    this.#queue = this.#queue.then(() => this.#saveLive()).catch(() => this.#detector.forget());
    return this.#queue;
  }

  /** Once the program is gone. `result` is its output, if it finished. */
  async end(result: string | undefined): Promise<void> {
    this.#ended.abort();
    await this.#queue;
    const progress = await this.#readProgress();
    const { snapshot, undone } = await this.#confine();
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
    const { workspace } = await this.#session.desk.open();
    // It is read before the files, so that it never claims work that they lack.
    const progress = await this.#readProgress();
    const snapshot = this.#detector.mayHaveChanged(workspace.root)
      ? await workspace.snapshot(this.#snapshot)
      : undefined;
    await this.#save({ progress }, { snapshot });
  }

  async #readProgress(): Promise<string | undefined> {
    const { desk, redact } = this.#session;
    const text = await readProgress((await desk.open()).shell, this.#state?.progress);
    return text && redact(text);
  }

  /** The desk compares with the last snapshot that it took itself, and live ones may have been saved since. */
  async #confine(): Promise<{ snapshot: Snapshot | undefined; undone: string[] }> {
    const { desk } = this.#session;
    await desk.open();
    const { undone } = await desk.changes();
    return { snapshot: await desk.saved(), undone };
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
      progress: state.progress === this.#state?.progress ? undefined : progressIn(state.progress),
      note,
    };
    if (Object.values(checkpoint).some((part) => part !== undefined)) await this.#session.save(checkpoint);
    this.#state = state;
    this.#snapshot = snapshot ?? this.#snapshot;
  }
}
