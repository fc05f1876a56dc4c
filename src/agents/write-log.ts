import type { Shell } from '../sandbox/types.ts';

/**
 * The paths that the file tools have written in one workspace. While nothing else has written there, snapshots and
 * clean-up need look at no other file. A command can write anywhere, so after the first one the paths are unknown.
 */
export class WriteLog {
  readonly #shell: Shell;
  readonly #hasSetup: boolean;
  readonly #all = new Set<string>();
  readonly #recent = new Set<string>();

  /** A cached `setup` writes files without running a command. */
  constructor(shell: Shell, { hasSetup }: { hasSetup: boolean }) {
    this.#shell = shell;
    this.#hasSetup = hasSetup;
  }

  /** Call it before the write, which may fail half done. */
  add(path: string): void {
    this.#all.add(path);
    this.#recent.add(path);
  }

  /** Every path written since the workspace was opened. Undefined if they are unknown. */
  all(): string[] | undefined {
    return this.#ifKnown(this.#all);
  }

  /** Every path written since the last call. Undefined if they are unknown. */
  takeRecent(): string[] | undefined {
    const paths = this.#ifKnown(this.#recent);
    this.#recent.clear();
    return paths;
  }

  #ifKnown(paths: Set<string>): string[] | undefined {
    return this.#hasSetup || this.#shell.hasRun ? undefined : [...paths];
  }
}
