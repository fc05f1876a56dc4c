import type { Stats } from 'node:fs';
import { basename } from 'node:path';
import { writableIn } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { walk } from '../setup-cache/walk.ts';
import { diskPath, parentFolders, remove } from '../workspace/files/disk.ts';
import type { OpenWorkspace } from './setup.ts';

/** The files that usually decide what `setup` installs. */
const DEPENDENCY_FILE =
  /^(package(-lock)?\.json|(yarn|bun|uv|poetry|Pipfile|Cargo|Gemfile|composer)\.lock|pnpm-lock\.yaml|requirements.*\.txt|pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.(mod|sum)|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|Gemfile|composer\.json|.*\.csproj)$/;

/** The agent's commits, refs and index cannot change what a command does, but git's configuration and hooks can. */
const isGitData = (path: string): boolean => path.startsWith('.git/') && !/^\.git\/(config$|hooks(\/|$))/.test(path);

/** No command can set a file's change time, so a rewritten file never keeps its signature. */
const signatureOf = (stats: Stats): string =>
  stats.isDirectory() ? `${stats.mode}` : `${stats.mode} ${stats.ino} ${stats.size} ${stats.ctimeMs}`;

/** Returns a test for the files that `setup` reads. Without `setup_inputs` it is a guess. */
export const setupInputTest = ({ setup = '', setup_inputs }: JobSpec): ((path: string) => boolean) =>
  setup_inputs?.length
    ? writableIn(setup_inputs)
    : (path) => setup !== '' && (DEPENDENCY_FILE.test(basename(path)) || setup.split(/[^\w./-]+/).includes(path));

/** What one folder held, apart from the files that a snapshot saves. */
class FolderBaseline {
  readonly #root: string;
  readonly #signatures = new Map<string, string>();

  constructor(root: string) {
    this.#root = root;
  }

  record(savedFiles: Set<string>): Promise<void> {
    return this.#walk(savedFiles, (path, stats) => Boolean(this.#signatures.set(path, signatureOf(stats))));
  }

  /** Lists what has been added since `record`. Undefined if something that was there has changed or is gone. */
  async findAdded(savedFiles: Set<string>): Promise<string[] | undefined> {
    const added: string[] = [];
    const unchanged = parentFolders(savedFiles);
    await this.#walk(savedFiles, (path, stats) => {
      const signature = this.#signatures.get(path);
      if (signature === undefined) added.push(path);
      else if (signature === signatureOf(stats)) unchanged.add(path);
      return signature !== undefined;
    });
    return [...this.#signatures.keys()].every((path) => unchanged.has(path)) ? added : undefined;
  }

  async remove(paths: string[]): Promise<void> {
    for (const path of paths) await remove(diskPath(this.#root, path));
  }

  #walk(savedFiles: Set<string>, visit: (path: string, stats: Stats) => boolean): Promise<void> {
    const savedFolders = parentFolders(savedFiles);
    return walk(this.#root, '', (path, stats) => {
      if (savedFiles.has(path) || isGitData(path)) return false;
      return path === '' || savedFolders.has(path) || visit(path, stats);
    });
  }
}

/**
 * Everything that `setup` left in a workspace and in its shell's home and temp folders, apart from the files that a
 * snapshot saves. Comparing with it is much cheaper than running `setup` again, or copying its result.
 */
export class SetupBaseline {
  readonly #opened: OpenWorkspace;
  readonly #folders: FolderBaseline[];

  private constructor(opened: OpenWorkspace) {
    const { workspace, shell } = opened;
    this.#opened = opened;
    this.#folders = [workspace.root, shell.home.outside, shell.temp].map((root) => new FolderBaseline(root));
  }

  static async record(opened: OpenWorkspace): Promise<SetupBaseline> {
    const baseline = new SetupBaseline(opened);
    for (const [folder, savedFiles] of await baseline.#withSavedFiles()) await folder.record(savedFiles);
    return baseline;
  }

  /** Removes every unsaved file that was added since. Returns false if what `setup` left has been changed. */
  async removeAdded(): Promise<boolean> {
    for (const [folder, savedFiles] of await this.#withSavedFiles()) {
      const added = await folder.findAdded(savedFiles);
      if (!added) return false;
      await folder.remove(added);
    }
    return true;
  }

  async #withSavedFiles(): Promise<[FolderBaseline, Set<string>][]> {
    const savedFiles = await this.#opened.workspace.savedFiles();
    return this.#folders.map((folder, i) => [folder, i === 0 ? savedFiles : new Set()]);
  }
}
