import { dirname, resolve } from 'node:path';
import { type Git, gitError } from './git.ts';

const FALSE = /^(false|no|off|0|)$/i;

/** The git configuration that the user's own git would read for a repository. No agent can write to it, so it is trusted. */
export class RepoConfig {
  /** The git dir that the repository's worktrees share. Undefined for a URL. */
  readonly gitDir: string | undefined;
  readonly #values: Map<string, string>;

  private constructor(gitDir: string | undefined, values: Map<string, string>) {
    this.gitDir = gitDir;
    this.#values = values;
  }

  /** Without `path`, only the system's and the user's configuration apply. */
  static async read(git: Git, path: string | undefined): Promise<RepoConfig> {
    const args = ['config', '--list', '--show-origin', '-z'];
    const result = await git.tryRun(path ? ['-C', path, ...args] : args);
    if (result.code !== 0) throw gitError(args, result);

    let gitDir: string | undefined;
    const values = new Map<string, string>();
    const settings = result.stdout.toString().matchAll(/\w[\w ]*:([^\0]*)\0([^\n\0]+)(?:\n([^\0]*))?\0/g);
    for (const [, file = '', key = '', value = 'true'] of settings) {
      values.set(key, value);
      // Only the repository's own config file has this key, so its origin gives the git dir without another process.
      if (path && key === 'core.repositoryformatversion') gitDir = dirname(resolve(path, file));
    }
    return new RepoConfig(gitDir, values);
  }

  /** The section and the name in `key` must be in lower case, as git lists them. */
  get(key: string): string | undefined {
    return this.#values.get(key);
  }

  /** False if the key is unset. Any value that git does not read as false counts as true. */
  isOn(key: string): boolean {
    return !FALSE.test(this.get(key) ?? '');
  }

  /** The NAME of each `[section "NAME"]`. */
  subsections(section: string): string[] {
    const keys = [...this.#values.keys()].filter((key) => key.startsWith(`${section}.`));
    return [...new Set(keys.map((key) => key.slice(section.length + 1, key.lastIndexOf('.'))))].filter(Boolean);
  }

  get isPartialClone(): boolean {
    const hasPromisor = this.subsections('remote').some((name) => this.isOn(`remote.${name}.promisor`));
    return this.gitDir !== undefined && (hasPromisor || this.get('extensions.partialclone') !== undefined);
  }
}
