import { fail } from '../jobs/outcome.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { messageOf } from '../jobs/text.ts';
import type { Journal } from '../store/journal.ts';
import type { Shell, Shells } from '../workspace/shell/types.ts';
import { targetOf } from '../workspace/target.ts';
import type { Snapshot, Workspace, Workspaces } from '../workspace/types.ts';

export interface DeskOptions {
  spec: JobSpec;
  journal: Journal;
  workspaces: Workspaces;
  shells: Shells;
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
    this.#opening ??= this.#open();
    return this.#opening;
  }

  /** The snapshot of the last checkpoint, if the job has ever changed a file. */
  async saved(): Promise<Snapshot | undefined> {
    this.#saved ??= await this.#options.journal.snapshot();
    return this.#saved;
  }

  /** A snapshot for the next checkpoint, unless the last one still holds. */
  async changes(): Promise<Snapshot | undefined> {
    if (!this.#opening) return undefined;
    const snapshot = await (await this.#opening).workspace.snapshot(this.#saved);
    if (snapshot === this.#saved) return undefined;
    this.#saved = snapshot;
    return snapshot;
  }

  /** Runs the job's `setup` or `verify`, and returns an account of its failure, if it fails. */
  async check(step: 'setup' | 'verify', shell: Shell): Promise<string | undefined> {
    const { spec, signal } = this.#options;
    const seconds = spec[`${step}_timeout_seconds`];
    const { exitCode, timedOut, output } = await shell.run(spec[step] ?? '', { timeoutMs: seconds * 1000, signal });
    if (exitCode === 0 && !timedOut) return undefined;
    const how = timedOut
      ? `timed out after ${seconds} s (${step}_timeout_seconds)`
      : `exited with ${exitCode ?? 'a signal'}`;
    return `The ${step} command \`${spec[step]}\` ${how}.\n${output}`.trimEnd();
  }

  async close(): Promise<void> {
    await this.#opening?.catch(() => {});
    await Promise.all([this.#made.shell?.close(), this.#made.workspace?.close()]);
  }

  async #open(): Promise<Opened> {
    const { spec, workspaces, shells, signal } = this.#options;
    const saved = await this.saved();
    const workspace = await workspaces.open(targetOf(spec), saved, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      return fail('setup_failed', `The workspace could not be made. ${messageOf(error)}`);
    });
    this.#made.workspace = workspace;
    const shell = await shells.open(workspace, spec.env ?? {});
    this.#made.shell = shell;
    if (spec.setup) await this.#setUp({ workspace, shell }, saved);
    return { workspace, shell };
  }

  /** `setup` sees the agent's changes, so that it installs what they need, but what it does to them is undone. */
  async #setUp({ workspace, shell }: Opened, saved: Snapshot | undefined): Promise<void> {
    let failure = await this.check('setup', shell);
    if (failure && saved) {
      // Half-done work may be what breaks it, and only the agent can mend that.
      await workspace.restore();
      failure = await this.check('setup', shell);
    }
    if (failure) fail('setup_failed', failure);
    await (saved ? workspace.restore(saved) : workspace.markSetUp());
  }
}
