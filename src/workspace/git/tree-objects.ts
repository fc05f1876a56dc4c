// Lists, compares and edits git's tree objects. Comparing and editing read only the folders that are affected, so
// their cost does not grow with the repository.
import type { GitObject } from './cat-file.ts';
import { LruCache } from './lru-cache.ts';
import type { ObjectReader } from './object-reader.ts';
import { type Change, type Edit, idOf, type TreeEntry } from './trees.ts';

const FOLDER_MODE = '40000';

/** The entries of one tree object, by name. A subfolder's name ends with a slash, which makes names sort in git's order. */
type Folder = ReadonlyMap<string, TreeEntry>;

/** About 20 MB. */
const MAX_CACHED_ENTRIES = 100_000;

/** Parsed trees by id. An id fixes the content, so all git dirs share them, and the jobs of a batch read each once. */
const folders = new LruCache<Folder>(MAX_CACHED_ENTRIES, (folder) => folder.size + 1);

/** Stores the content of a tree object, and returns its id. */
export type TreeWriter = (content: Buffer) => string;

const isFolderName = (name: string): boolean => name.endsWith('/');

/** Every file, link and submodule of a tree or commit, as `git ls-tree -r` lists them. */
export async function listTree(reader: ObjectReader, tree: string): Promise<Map<string, TreeEntry>> {
  const loaded = new Map<string, Folder>();
  const load = async (id: string): Promise<void> => {
    const folder = await readFolder(reader, id);
    loaded.set(id, folder);
    await inSubfolders(folder.keys(), (name) => load(idOf(folder.get(name) ?? '')));
  };
  const files = new Map<string, TreeEntry>();
  const list = (id: string, prefix: string): void => {
    loaded.get(id)?.forEach((entry, name) => {
      if (isFolderName(name)) list(idOf(entry), prefix + name);
      else files.set(prefix + name, entry);
    });
  };
  const root = await treeIdOf(reader, tree);
  await load(root);
  list(root, '');
  return files;
}

/** The changes between two trees or commits, as `git diff-tree -r --no-renames` lists them. */
export async function diffTrees(reader: ObjectReader, from: string, to: string): Promise<Change[]> {
  const diff = async (sides: (string | undefined)[], prefix: string): Promise<Change[]> => {
    const [before, after] = await Promise.all(sides.map(async (side) => (side ? readFolder(reader, side) : undefined)));
    const names = [...new Set([...(before?.keys() ?? []), ...(after?.keys() ?? [])])];
    const changed = names.filter((name) => before?.get(name) !== after?.get(name)).sort();
    const inner = await inSubfolders(changed, (name) =>
      diff([subfolderId(before, name), subfolderId(after, name)], prefix + name),
    );
    return changed.flatMap(
      (name) =>
        inner.get(name) ?? { path: prefix + name, before: before?.get(name) ?? null, after: after?.get(name) ?? null },
    );
  };
  return from === to ? [] : diff([await treeIdOf(reader, from), await treeIdOf(reader, to)], '');
}

/**
 * Applies `edits` in order to a tree or commit, and returns the new tree's id. As in git's index, a file replaces a
 * folder or a file that is in its way, and a folder with no files is dropped.
 */
export async function editTree(reader: ObjectReader, write: TreeWriter, tree: string, edits: Edit[]): Promise<string> {
  const apply = async (id: string | undefined, edits: Edit[]): Promise<Folder> => {
    const folder = new Map(id ? await readFolder(reader, id) : []);
    const innerEdits = new Map<string, Edit[]>();
    for (const { path, after } of edits) {
      const subfolder = path.slice(0, path.indexOf('/') + 1);
      if (subfolder) {
        if (after) folder.delete(subfolder.slice(0, -1));
        if (!innerEdits.has(subfolder)) innerEdits.set(subfolder, []);
        innerEdits.get(subfolder)?.push({ path: path.slice(subfolder.length), after });
      } else if (after) {
        folder.set(path, after).delete(`${path}/`);
        innerEdits.delete(`${path}/`);
      } else folder.delete(path);
    }
    const edited = await inSubfolders(innerEdits.keys(), (name) =>
      apply(subfolderId(folder, name), innerEdits.get(name) ?? []),
    );
    for (const [name, subfolder] of edited) {
      if (subfolder.size === 0) folder.delete(name);
      else folder.set(name, `${FOLDER_MODE} ${write(formatFolder(subfolder))}`);
    }
    return folder;
  };
  const id = await treeIdOf(reader, tree);
  return edits.length === 0 ? id : write(formatFolder(await apply(id, edits)));
}

const treeIdOf = async (reader: ObjectReader, name: string): Promise<string> =>
  folders.has(name) ? name : reader.treeIdOf(name);

/** Visits the subfolders among `names` concurrently, so that the reader gets all their requests at once. */
async function inSubfolders<T>(names: Iterable<string>, visit: (name: string) => Promise<T>): Promise<Map<string, T>> {
  const subfolders = [...names].filter(isFolderName);
  return new Map(await Promise.all(subfolders.map(async (name) => [name, await visit(name)] as const)));
}

function subfolderId(folder: Folder | undefined, name: string): string | undefined {
  const entry = folder?.get(name);
  return entry && idOf(entry);
}

const readFolder = (reader: ObjectReader, id: string): Promise<Folder> =>
  folders.get(id, async () => parseFolder(await reader.read(id)));

/** Each entry of a tree object is a mode, a space, a name, a NUL and an id in binary. */
function parseFolder({ id, content }: GitObject): Folder {
  const folder = new Map<string, TreeEntry>();
  const entries = new RegExp(String.raw`(\d+) ([^\0]+)\0[^]{${id.length / 2}}`, 'gy');
  const text = content.toString('latin1');
  for (let match; (match = entries.exec(text)); ) {
    const [mode, name = ''] = [canonicalMode(match[1] ?? ''), match[2]];
    const entryId = content.toString('hex', entries.lastIndex - id.length / 2, entries.lastIndex);
    folder.set(mode === FOLDER_MODE ? `${name}/` : name, `${mode} ${entryId}`);
  }
  return folder;
}

function formatFolder(folder: Folder): Buffer {
  const entries = [...folder.keys()].sort().map((name) => {
    const [mode, id = ''] = folder.get(name)?.split(' ') ?? [];
    return `${mode} ${name.replace(/\/$/, '')}\0${Buffer.from(id, 'hex').toString('latin1')}`;
  });
  return Buffer.from(entries.join(''), 'latin1');
}

/** Old tools wrote modes such as 100664 and 040000. Git reads them as the nearest standard mode. */
function canonicalMode(mode: string): string {
  if (mode === '100644') return mode;
  const bits = Number.parseInt(mode, 8);
  const type = bits & 0o170000;
  if (type !== 0o100000) return type.toString(8);
  return bits & 0o100 ? '100755' : '100644';
}
