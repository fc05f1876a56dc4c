import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { locate } from '../files/disk.ts';
import type { Saved } from '../format.ts';
import { joinRecords } from '../git/git.ts';
import { createGitDir, ONLY_LINE_ENDINGS } from '../git/git-dir.ts';
import type { Store } from '../git/store.ts';
import type { Change, Edit } from '../git/trees.ts';
import { hasMarkers, isNote } from './conflicts.ts';

/** The part of a snapshot that is the job's own doing. */
export interface Work {
  /** The start commit's tree with the job's changes, as `git add` would store them. */
  tree: string;
  /** The changes that are in the files but must not land: what `setup` left, and notes on conflicts. */
  withheld: Change[];
  /** The files that still hold the markers of the last rebase. */
  unresolved: string[];
}

export function isResidueOf(saved: Saved): (edit: Edit) => boolean {
  const residue = new Map(saved.residue.map(({ path, after }) => [path, after]));
  return ({ path, after }) => residue.get(path) === after;
}

function isWithheldBy(saved: Saved): (edit: Edit) => boolean {
  const isResidue = isResidueOf(saved);
  return (edit) => isResidue(edit) || (isNote(edit.path) && saved.conflicts.includes(edit.path));
}

/** The paths that the job has changed since `earlier`, or since its start. */
export async function pathsChanged(store: Store, saved: Saved, earlier?: Saved): Promise<string[]> {
  const between = async (from: string, to: string) => (await store.changes(from, to)).map(({ path }) => path);
  if (!earlier) return between(saved.start, (await workIn(store, saved)).tree);

  // After a rebase the two also differ by what the branch gained, which is the work of neither.
  const touched = new Set([
    ...(await between(earlier.start, earlier.tree)),
    ...(await between(saved.start, saved.tree)),
  ]);
  const isWithheld = isWithheldBy(saved);
  const changes = await store.changes(earlier.tree, saved.tree);
  return changes.filter((change) => touched.has(change.path) && !isWithheld(change)).map(({ path }) => path);
}

export async function workIn(store: Store, saved: Saved): Promise<Work> {
  const isWithheld = isWithheldBy(saved);
  const changes = await store.changes(saved.start, saved.tree);
  const own = changes.filter((change) => !isWithheld(change));
  const withheld = changes.filter(isWithheld);
  const contents = await store.contents([...own, ...withheld.filter(({ path }) => isNote(path))]);
  const tree = withheld.length > 0 ? await store.edit(saved.start, own) : saved.tree;
  const withCrlf = own.filter(({ path }) => contents.get(path)?.includes('\r\n'));
  return {
    tree: withCrlf.length > 0 ? await normalise(store, tree, withCrlf, contents) : tree,
    withheld,
    // Every changed file is searched, because markers move with a file that is renamed or split.
    unresolved: saved.conflicts.length > 0 ? [...contents.keys()].filter((path) => hasMarkers(contents.get(path))) : [],
  };
}

/** Has git add `files` again from a spare folder, this time heeding the attributes in `tree`. */
function normalise(store: Store, tree: string, files: Change[], contents: Map<string, Buffer>): Promise<string> {
  return store.withTemp(async (root) => {
    const gitDir = join(root, '.git');
    await createGitDir(gitDir, {
      format: store.format,
      attributes: ONLY_LINE_ENDINGS,
      config: '[core]\nprotectNTFS = false\n',
    });
    for (const { path, after } of files) {
      await mkdir(locate(root, dirname(path)), { recursive: true });
      await writeFile(locate(root, path), contents.get(path) ?? '', {
        mode: after?.startsWith('100755') ? 0o755 : 0o644,
      });
    }
    const objects = join(store.dir, 'objects');
    const git = store.git.with({ GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_OBJECT_DIRECTORY: objects }, root);
    await git.bytes(['read-tree', tree]);
    // Under text=auto a file keeps its CRLF if the index had it so, which makes the old entries matter.
    const oldEntries = files.map(({ path, before }) => ({ path, after: before }));
    await store.editIndex(git, oldEntries);
    await git.bytes(['update-index', '--add', '-z', '--stdin'], { input: joinRecords(files.map(({ path }) => path)) });
    return git.text(['write-tree']);
  });
}
