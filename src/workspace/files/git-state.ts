import { join } from 'node:path';
import type { Root } from '../git/object-store.ts';
import { type Edit, idOf, isSubmodule, type TreeEntry } from '../git/trees.ts';
import { childrenOf, diskPath, encodePath, isFolder, readRegularFile } from './disk.ts';

const MAX_FILE_BYTES = 4 * 2 ** 20;
/** `packed-refs` lists all the repository's tags, and a monorepo can have hundreds of thousands. */
const MAX_PACKED_REFS_BYTES = 64 * 2 ** 20;
const STASH_LOG = 'logs/refs/stash';
const PENDING_COMMITS = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD'];

/** The files of a `.git` that are saved as they are. */
export const SAVED_FILES = ['HEAD', STASH_LOG, ...PENDING_COMMITS, 'MERGE_MSG', 'MERGE_MODE'];

/** The state of the agent's repository. All strings are byte strings (latin1). */
export interface GitState {
  /** The content of those `SAVED_FILES` that exist. */
  files: Record<string, string>;
  /** Object ids by full ref name, in order of name. */
  refs: Record<string, string>;
  /** The differences between the agent's index and the start commit. An unmerged entry ends with its merge stage. */
  staged: Edit[];
}

/** The state of a fresh clone that has `branch` checked out at `commit`. */
export function freshState(branch: string, commit: string): GitState {
  const ref = `refs/heads/${encodePath(branch)}`;
  return { files: { HEAD: `ref: ${ref}\n` }, refs: { [ref]: commit }, staged: [] };
}

/** The state of a submodule that git has just checked out. */
export function detachedState(commit: string): GitState {
  return { files: { HEAD: `${commit}\n` }, refs: {}, staged: [] };
}

/** Puts HEAD at `commit`, as a mixed reset would, and stages `staged`. Other branches, tags and the stash stay. */
export function movedTo(state: GitState, commit: string, staged: Edit[]): GitState {
  const { HEAD = '', [STASH_LOG]: stash } = state.files;
  const branch = /^ref: (.+)/.exec(HEAD)?.[1];
  return {
    files: { HEAD: branch ? HEAD : `${commit}\n`, ...(stash && { [STASH_LOG]: stash }) },
    refs: branch ? sorted(Object.entries({ ...state.refs, [branch]: commit })) : state.refs,
    staged,
  };
}

/** Returns the state with the matching index entries reset to the start commit. */
export function unstaged(state: GitState, isDropped: (path: string) => boolean): GitState {
  return { ...state, staged: state.staged.filter(({ path }) => !isDropped(path)) };
}

/** The objects that the state names. */
export function rootsOf({ files, refs, staged }: GitState): Root[] {
  const blobs = staged.flatMap(({ path, after }) => (after && !isSubmodule(after) ? [{ id: idOf(after), path }] : []));
  const commits = ['HEAD', ...PENDING_COMMITS].flatMap((name) => files[name]?.match(/^[0-9a-f]{40,64}/gm) ?? []);
  const stashes = files[STASH_LOG]?.match(/(?<=^[0-9a-f]{40,64} )[0-9a-f]{40,64}/gm) ?? [];
  return [...[...Object.values(refs), ...commits, ...stashes].map((id) => ({ id })), ...blobs];
}

/** The paths in the agent's index. */
export function trackedBy(state: GitState | null, start: Map<string, TreeEntry>): Set<string> {
  const tracked = new Set(start.keys());
  for (const { path, after } of state?.staged ?? []) {
    if (after) tracked.add(path);
    else tracked.delete(path);
  }
  return tracked;
}

/** The edits that turn `start` into the index that `ls-files --stage` listed. */
export function stagedIn(listing: string[], start: Map<string, TreeEntry>): Edit[] {
  const removed = new Set(start.keys());
  const added: Edit[] = [];
  for (const record of listing) {
    const tab = record.indexOf('\t');
    const path = record.slice(tab + 1);
    const isMerged = record[tab - 1] === '0';
    const after = record.slice(0, isMerged ? tab - ' 0'.length : tab);
    if (isMerged) removed.delete(path);
    if (after !== start.get(path)) added.push({ path, after });
  }
  return [...Array.from(removed, (path) => ({ path, after: null })), ...added];
}

export async function readFiles(gitDir: string): Promise<GitState['files']> {
  const kinds = new Map((await childrenOf(gitDir)).map(({ name, kind }) => [name, kind]));
  const hasLogs = kinds.get('logs') === 'folder' && (await isFolder(join(gitDir, 'logs/refs')));
  const names = SAVED_FILES.filter((name) => (name === STASH_LOG ? hasLogs : kinds.has(name)));
  const files = await Promise.all(names.map(async (name) => [name, await readText(gitDir, name)] as const));
  return Object.fromEntries(files.filter(([, content]) => content !== ''));
}

/** Loose and packed refs alike, so that packing them changes nothing that is saved. */
export async function readRefs(gitDir: string): Promise<GitState['refs']> {
  const refs = new Map<string, string>();
  const packed = await readText(gitDir, 'packed-refs', MAX_PACKED_REFS_BYTES);
  for (const [, id = '', name = ''] of packed.matchAll(/^([0-9a-f]{40,64}) (refs\/.+)$/gm)) refs.set(name, id);

  async function readLoose(folder: string): Promise<void> {
    for (const { name, kind } of await childrenOf(diskPath(gitDir, folder))) {
      const ref = `${folder}/${name}`;
      if (kind === 'folder') await readLoose(ref);
      else if (!/\.lock$|[\r\n]/.test(ref)) {
        const id = /^[0-9a-f]{40,64}/.exec(await readText(gitDir, ref))?.[0];
        if (id) refs.set(ref, id);
      }
    }
  }
  if (await isFolder(join(gitDir, 'refs'))) await readLoose('refs');
  return sorted([...refs]);
}

async function readText(gitDir: string, path: string, maxBytes = MAX_FILE_BYTES): Promise<string> {
  return (await readRegularFile(diskPath(gitDir, path), maxBytes))?.toString('latin1') ?? '';
}

function sorted(refs: [string, string][]): GitState['refs'] {
  return Object.fromEntries(refs.sort(([a], [b]) => (a < b ? -1 : 1)));
}
