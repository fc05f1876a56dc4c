import { join } from 'node:path';
import { decodePath, readRegularFile } from '../files/disk.ts';
import type { StartCommit } from '../files/working-form.ts';
import type { Git } from '../git/git.ts';
import { isSubmodule } from '../git/trees.ts';

export const GITMODULES = '.gitmodules';

const MAX_GITMODULES_BYTES = 4 * 2 ** 20;

/** The settings of one `[submodule]` section. */
export type Declaration = Partial<Record<'path' | 'url' | 'update', string>> & { name: string };

/** Parses the `.gitmodules` of a commit, or the given content. A missing or invalid file declares nothing. */
export async function readGitmodules(git: Git, source: string | Buffer): Promise<Declaration[]> {
  const args = ['config', '--no-includes', '--list', '-z'];
  const { stdout } = await (typeof source === 'string'
    ? git.tryRun([...args, '--blob', `${source}:${GITMODULES}`])
    : git.tryRun([...args, '--file', '-'], { input: source }));
  const declarations = new Map<string, Declaration>();
  for (const setting of stdout.toString().split('\0')) {
    const [, name, key = '', value] = /^submodule\.(.+)\.(path|url|update)\n([^]*)$/.exec(setting) ?? [];
    if (name && !name.split('/').includes('..')) {
      declarations.set(name, { ...declarations.get(name), name, [key]: value });
    }
  }
  return [...declarations.values()];
}

/** Checks that the `.gitmodules` in a workspace still declares the start commit's submodules, which always land. */
export class GitmodulesCheck {
  readonly #git: Git;
  readonly #path: string;
  /** The last input that passed, so that a turn which leaves the file alone starts no process. */
  #passed: { commit: string; content: Buffer } | undefined;

  constructor(git: Git, root: string) {
    this.#git = git;
    this.#path = join(root, GITMODULES);
  }

  async passes({ commit, entries }: StartCommit): Promise<boolean> {
    if (!entries.has(GITMODULES)) return true;
    const content = (await readRegularFile(this.#path, MAX_GITMODULES_BYTES)) ?? Buffer.alloc(0);
    if (this.#passed?.commit === commit && this.#passed.content.equals(content)) return true;

    const declaredIn = async (source: string | Buffer) =>
      new Set((await readGitmodules(this.#git, source)).map(({ path }) => path));
    const [before, after] = await Promise.all([declaredIn(commit), declaredIn(content)]);
    const paths = [...entries].filter(([, entry]) => isSubmodule(entry)).map(([path]) => decodePath(path));
    if (paths.some((path) => before.has(path) && !after.has(path))) return false;
    this.#passed = { commit, content };
    return true;
  }
}
