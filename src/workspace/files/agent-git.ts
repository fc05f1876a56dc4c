import { copyFile, link, mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { SnapshotTooLarge } from '../errors.ts';
import { IDENTITY } from '../git/environment.ts';
import { createGitDir, ONLY_LINE_ENDINGS } from '../git/git-dir.ts';
import { type Edit, type Entry, revisions, Store } from '../git/store.ts';
import { childrenOf, grant, ignoring, isFolder, locate, readRegular, remove, statOf } from './disk.ts';
import { type GitState, readFiles, readRefs, rootsOf, SAVED_FILES, stagedIn } from './git-state.ts';

const MAX_INDEX_BYTES = 2 ** 30;

/** Where `setup` may have put downloads that the files depend on. They stay, as ignored files do. */
const KEPT_ON_RESTORE = ['modules', 'lfs'];

/** No remote, so there is nowhere to push to; no automatic gc, which would outlive the command that set it off. */
const CONFIG = `[core]
bare = false
[user]
name = ${IDENTITY.name}
email = ${IDENTITY.email}
[gc]
auto = 0
[maintenance]
auto = false
`;

export interface Start {
  commit: string;
  entries: Map<string, Entry>;
}

/**
 * The `.git` that the agent uses. Git is never run in it, or pointed at it: regular files are copied out and
 * examined elsewhere, so that its config and hooks mean nothing and no link or FIFO in it is followed.
 */
export class AgentGit {
  readonly #dir: string;
  readonly #store: Store;
  readonly #maxBytes: number;
  /** The last state that was whole. The store has all of its objects. */
  #state: GitState | null = null;
  /** Identifies the index file that the state was read from. */
  #indexVersion: string | undefined;

  constructor(store: Store, root: string, maxBytes: number) {
    this.#dir = join(root, '.git');
    this.#store = store;
    this.#maxBytes = maxBytes;
  }

  /** A broken `.git` gives the last state that was whole, since it must not cost the job its files. */
  async read(start: Start): Promise<GitState | null> {
    try {
      if (await this.#isUsable()) await this.#refresh(start);
      else if (!this.#store.lender) this.#state = null;
    } catch (error) {
      if (error instanceof SnapshotTooLarge) throw error;
    }
    return this.#state;
  }

  /**
   * Rebuilds `.git`. Its index starts as a copy of `index`, whose record of file times spares the agent's first
   * `git status` from reading every file. `isAtStart` says that `index` holds exactly the start commit.
   */
  async write(state: GitState | null, start: string, index: string, isAtStart = false): Promise<void> {
    await this.#clear(state !== null);
    this.#state = state;
    this.#indexVersion = undefined;
    if (!state) return;

    const { format, lender } = this.#store;
    const borrows = lender ? [lender.objects] : [];
    await createGitDir(this.#dir, { format, borrows, attributes: ONLY_LINE_ENDINGS, config: CONFIG });
    if (lender) await copyFile(lender.shallow, join(this.#dir, 'shallow')).catch(ignoring('ENOENT'));

    // One file for all refs, so that no name that the agent chose is ever used as a path.
    const refs = Object.entries(state.refs).map(([name, id]) => `${id} ${name}\n`);
    await writeFile(join(this.#dir, 'packed-refs'), refs.join(''), 'latin1');
    for (const [name, content] of Object.entries(state.files).filter(([name]) => SAVED_FILES.includes(name))) {
      await mkdir(dirname(join(this.#dir, name)), { recursive: true });
      await writeFile(join(this.#dir, name), content, 'latin1');
    }

    const roots = rootsOf(state).filter(({ id }) => id !== start);
    if (roots.length > 0) {
      const args = ['pack-objects', '--revs', '--quiet', join(this.#dir, 'objects/pack/pack')];
      await this.#store.git.bytes(args, { input: revisions(roots, lender ? [start] : []) });
    }

    await this.#store.withTemp(async (copy) => {
      const git = this.#store.git.with({ GIT_INDEX_FILE: copy });
      await copyFile(index, copy);
      if (!isAtStart) await git.bytes(['read-tree', '--reset', '-i', start]);
      await this.#store.editIndex(git, state.staged);
      await rename(copy, join(this.#dir, 'index'));
    });
    this.#indexVersion = await this.#versionOfIndex();
  }

  async #clear(keepDownloads: boolean): Promise<void> {
    if (!keepDownloads || !(await isFolder(this.#dir))) return remove(this.#dir);
    await grant(this.#dir, 0o700);
    const names = (await childrenOf(this.#dir)).map(({ name }) => name);
    const doomed = names.filter((name) => !KEPT_ON_RESTORE.includes(name));
    await Promise.all(doomed.map((name) => remove(locate(this.#dir, name))));
  }

  /** A repository made afresh in place of Sluice's knows nothing of the start, so its index says nothing about it. */
  async #isUsable(): Promise<boolean> {
    if (!(await isFolder(this.#dir)) || !(await isFolder(join(this.#dir, 'objects')))) return false;
    return !this.#store.lender || (await statOf(join(this.#dir, 'objects/info/alternates'))) !== undefined;
  }

  async #refresh(start: Start): Promise<void> {
    const [files, refs, indexVersion] = await Promise.all([
      readFiles(this.#dir),
      readRefs(this.#dir),
      this.#versionOfIndex(),
    ]);
    if (!/^(ref: refs\/.+|[0-9a-f]{40,64})\n?$/.test(files.HEAD ?? '')) return;
    const staged = indexVersion === this.#indexVersion ? undefined : await this.#readStaged(start);
    const state = { files, refs, staged: staged ?? this.#state?.staged ?? [] };
    if (!isDeepStrictEqual(state, this.#state)) await this.#importObjects(state, start.commit);
    this.#state = state;
    this.#indexVersion = indexVersion;
  }

  async #versionOfIndex(): Promise<string | undefined> {
    const stats = await statOf(join(this.#dir, 'index'));
    return stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  }

  /** Undefined if the index is missing or corrupt. */
  #readStaged(start: Start): Promise<Edit[] | undefined> {
    return this.#store.withTemp(async (folder) => {
      await mkdir(folder);
      for (const { name } of await childrenOf(this.#dir)) {
        if (!/^(index|sharedindex\.[0-9a-f]+)$/.test(name)) continue;
        const content = await readRegular(join(this.#dir, name), MAX_INDEX_BYTES);
        if (content) await writeFile(join(folder, name), content);
      }
      const index = join(folder, 'index');
      if (!(await statOf(index))) return undefined;
      const git = this.#store.git.with({ GIT_INDEX_FILE: index });
      const listing = await git.records(['ls-files', '--stage', '-z']).catch(() => undefined);
      return listing && stagedIn(listing, start.entries);
    });
  }

  /** Objects travel as a pack, so each is hashed again on arrival and a corrupt one cannot pose as a sound one. */
  async #importObjects(state: GitState, start: string): Promise<void> {
    const known = new Set([start, ...(this.#state ? rootsOf(this.#state).map(({ id }) => id) : [])]);
    const roots = rootsOf(state).filter(({ id }) => !known.has(id));
    if (roots.length === 0) return;
    const { git, format, lender } = this.#store;
    await this.#store.withTemp(async (dir) => {
      const quarantine = await Store.create(git, dir, format, lender);
      await linkObjects(join(this.#dir, 'objects'), join(dir, 'objects'));
      const pack = await quarantine.pack(roots, lender ? [start] : [], this.#maxBytes);
      if (!pack) throw new SnapshotTooLarge(this.#maxBytes);
      await this.#store.unpack(pack);
    });
    await git.bytes(['rev-list', '--objects', '--quiet', '--stdin'], { input: revisions(roots, [start]) });
  }
}

async function linkObjects(from: string, to: string): Promise<void> {
  for (const folder of await childrenOf(from)) {
    if (folder.kind !== 'folder' || !/^([0-9a-f]{2}|pack)$/.test(folder.name)) continue;
    await mkdir(join(to, folder.name), { recursive: true });
    for (const { name, kind } of await childrenOf(join(from, folder.name))) {
      if (kind !== 'file' || !/^([0-9a-f]+|pack-[0-9a-f]+\.(pack|idx))$/.test(name)) continue;
      const [source, copy] = [join(from, folder.name, name), join(to, folder.name, name)];
      await link(source, copy).catch(() => copyFile(source, copy));
    }
  }
}
