import { fail } from '../jobs/outcome.ts';
import { writableIn } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { messageOf } from '../jobs/text.ts';
import type { Journal } from '../store/journal.ts';
import type { Shell, Shells } from '../workspace/shell/types.ts';
import { targetOf } from '../workspace/target.ts';
import type { Snapshot, Workspace, Workspaces } from '../workspace/types.ts';
import { type Briefing, RESULTS_PATH } from './briefing.ts';
import { runCheck } from './check.ts';
import type { Stopwatch } from './stopwatch.ts';

export interface DeskOptions {
  spec: JobSpec;
  journal: Journal;
  briefing: Briefing;
  workspaces: Workspaces;
  shells: Shells;
  stopwatch: Stopwatch;
  signal: AbortSignal;
}

interface Opened {
  workspace: Workspace;
  shell: Shell;
}

/** An attempt's files and the shell that works on them. Nothing is made until something needs it. */
export class Desk {
  readonly #options: DeskOptions;
  #opening: Promise<Opened> | undefined;
  #made: Partial<Opened> = {};
  #saved: Snapshot | undefined;

  constructor(options: DeskOptions) {
    this.#options = options;
  }

  get isOpen(): boolean {
    return this.#opening !== undefined;
  }

  /** The files as of the last checkpoint, with `setup` run on them. */
  open(): Promise<Opened> {
    this.#opening ??= this.#options.stopwatch.time('setup', () => this.#open());
    return this.#opening;
  }

  /** The snapshot of the last checkpoint, if the job has ever changed a file. */
  async saved(): Promise<Snapshot | undefined> {
    this.#saved ??= await this.#options.journal.snapshot();
    return this.#saved;
  }

  /** The same, unless it is only what a child was given. */
  async ownWork(): Promise<Snapshot | undefined> {
    const saved = await this.saved();
    return saved?.id === this.#options.journal.inherited ? undefined : saved;
  }

  /** Undoes what lies outside the job's scope. Gives a snapshot for the next checkpoint, unless the last still holds. */
  async changes(): Promise<{ snapshot: Snapshot | undefined; undone: string[] }> {
    if (!this.#opening) return { snapshot: undefined, undone: [] };
    const { workspace } = await this.#opening;
    const { scope } = this.#options.spec;
    const before = this.#saved;
    const { snapshot, undone } = scope
      ? await workspace.confine(writableIn(scope), before)
      : { snapshot: await workspace.snapshot(before), undone: [] };
    this.#saved = snapshot;
    return { snapshot: snapshot === before ? undefined : snapshot, undone };
  }

  async close(): Promise<void> {
    await this.#opening?.catch(() => {});
    await Promise.all([this.#made.shell?.close(), this.#made.workspace?.close()]);
  }

  async #open(): Promise<Opened> {
    const { spec, journal, briefing, workspaces, shells, signal } = this.#options;
    const saved = await this.saved();
    const workspace = await workspaces.open(targetOf(spec), saved, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      return fail('setup_failed', `The workspace could not be made. ${messageOf(error)}`);
    });
    this.#made.workspace = workspace;
    const shell = await shells.open(workspace, spec.env ?? {});
    this.#made.shell = shell;
    const results = await briefing.resultsFile();
    if (results) await workspace.addPrivate(RESULTS_PATH, results);
    if (spec.setup) await this.#setUp({ workspace, shell }, saved);
    // To a child, its parent's changes are like what `setup` left: there to be kept, and not its own work.
    if (saved && saved.id === journal.inherited) await workspace.markSetUp();
    return { workspace, shell };
  }

  /** `setup` sees the agent's changes, so that it installs what they need, but what it does to them is undone. */
  async #setUp({ workspace, shell }: Opened, saved: Snapshot | undefined): Promise<void> {
    const { spec, signal } = this.#options;
    let failure = await runCheck(spec, 'setup', shell, signal);
    if (failure && saved) {
      // Half-done work may be what breaks it, and only the agent can mend that.
      await workspace.restore();
      failure = await runCheck(spec, 'setup', shell, signal);
    }
    if (failure) fail('setup_failed', failure);
    await (saved ? workspace.restore(saved) : workspace.markSetUp());
  }
}
