import type { Stats } from 'node:fs';
import { basename } from 'node:path';
import { writableIn } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { walk } from '../setup-cache/walk.ts';
import { diskPath, parentFolders, remove, statOf } from '../workspace/files/disk.ts';
import type { Workspace } from '../workspace/types.ts';
import type { OpenWorkspace } from './setup.ts';

/** The files that usually decide what `setup` installs. */
const DEPENDENCY_FILE =
  /^(package(-lock)?\.json|(yarn|bun|uv|poetry|Pipfile|Cargo|Gemfile|composer)\.lock|pnpm-lock\.yaml|requirements.*\.txt|pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.(mod|sum)|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|Gemfile|composer\.json|.*\.csproj)$/;

/** These parts of `.git` change what a command does. Linters, for example, skip the files in `info/exclude`. */
const GIT_SETTINGS = /^\.git\/(config|hooks(\/.*)?|info(\/exclude|\/attributes)?)$/s;

/** The agent's commits, refs and index are not compared, because it may use git as it likes. */
const isGitData = (path: string): boolean => path.startsWith('.git/') && !GIT_SETTINGS.test(path);

/** No command can set a file's change time, so a rewritten file never keeps its signature. */
const signatureOf = (stats: Stats): string =>
  stats.isDirectory() ? `${stats.mode}` : `${stats.mode} ${stats.ino} ${stats.size} ${stats.ctimeMs}`;

/** Returns a test for the files that `setup` reads. Without `setup_inputs` it is a guess. */
export const setupInputTest = ({ setup, setup_inputs }: JobSpec): ((path: string) => boolean) =>
  setup_inputs?.length
    ? writableIn(setup_inputs)
    : (path) => setup !== undefined && DEPENDENCY_FILE.test(basename(path));

export async function missingIn(root: string, paths: string[]): Promise<Set<string>> {
  const missing = new Set<string>();
  for (const path of paths) if (!(await statOf(diskPath(root, path)))) missing.add(path);
  return missing;
}

/** What one folder held, apart from the files that a snapshot saves. */
class FolderBaseline {
  readonly #root: string;
  readonly #signatures = new Map<string, string>();

  constructor(root: string) {
    this.#root = root;
  }

  record(savedFiles = new Set<string>(), except = new Set<string>()): Promise<void> {
    return this.#walk(savedFiles, (path, stats) => {
      if (!except.has(path)) this.#signatures.set(path, signatureOf(stats));
      return true;
    });
  }

  /** Removes what has been added since `record`, unless something that was there has changed or is gone. */
  async removeAdded(savedFiles = new Set<string>()): Promise<boolean> {
    const added: string[] = [];
    const unchanged = parentFolders(savedFiles);
    await this.#walk(savedFiles, (path, stats) => {
      const signature = this.#signatures.get(path);
      if (signature === undefined) added.push(path);
      else if (signature === signatureOf(stats)) unchanged.add(path);
      return signature !== undefined;
    });
    if (![...this.#signatures.keys()].every((path) => unchanged.has(path))) return false;
    for (const path of added) await remove(diskPath(this.#root, path));
    return true;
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
  readonly #workspace: Workspace;
  readonly #root: FolderBaseline;
  readonly #privateFolders: FolderBaseline[];

  private constructor({ workspace, shell }: OpenWorkspace) {
    this.#workspace = workspace;
    this.#root = new FolderBaseline(workspace.root);
    this.#privateFolders = [new FolderBaseline(shell.home.outside), new FolderBaseline(shell.temp)];
  }

  /** `agentFolders` are the empty folders that a snapshot restored, and that `setup` did not make. */
  static async record(opened: OpenWorkspace, agentFolders: Set<string>): Promise<SetupBaseline> {
    const baseline = new SetupBaseline(opened);
    await baseline.#root.record(await opened.workspace.savedFiles(), agentFolders);
    for (const folder of baseline.#privateFolders) await folder.record();
    return baseline;
  }

  /** Removes every unsaved file that was added since. Returns false if what `setup` left has been changed. */
  async removeAdded(): Promise<boolean> {
    if (!(await this.#root.removeAdded(await this.#workspace.savedFiles()))) return false;
    for (const folder of this.#privateFolders) if (!(await folder.removeAdded())) return false;
    return true;
  }
}
