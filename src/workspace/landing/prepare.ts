import { isAttributesFile } from '../conversion/attributes.ts';
import { GitError } from '../errors.ts';
import { readable } from '../files/disk.ts';
import { encode, type Saved } from '../format.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import type { CommitNote, Prepared, Proposal } from '../types.ts';
import type { WorkArea } from '../work-areas.ts';
import { merge } from './merge.ts';
import { commitMessage, findLanding, type Span } from './message.ts';
import { rebase } from './rebase.ts';
import { workIn } from './work.ts';

/** Squashes the work in `saved` into one commit on the branch's tip. */
export async function prepare(area: WorkArea, saved: Saved, span: Span, note: CommitNote): Promise<Prepared> {
  const { store, converter } = area;
  const landed = await findLanding(store, note, span);
  if (landed) return { kind: 'landed', commit: landed, files: await changedFiles(store, `${landed}^`, landed) };

  const work = await workIn(area, saved);
  if (work.unresolved.length > 0) return { kind: 'conflict', files: work.unresolved.map(readable) };
  if (work.unstorable) return { kind: 'unstorable', ...work.unstorable };

  const { tree, conflicts } = await merge(store, saved.start, work.tree, span.tip);
  if (conflicts.length > 0) return { kind: 'conflict', files: conflicts.map(({ path }) => readable(path)) };

  // The files must be stored under the branch's attributes, which may have gained a filter since the work started.
  if ((await store.changes(saved.start, span.tip)).some(({ path }) => isAttributesFile(path))) {
    return prepare(area, (await rebase(area, saved, span.tip, new Set())).saved, span, note);
  }

  const proposal = await propose(store, span.tip, tree, commitMessage(note));
  if (!proposal) return { kind: 'empty', submoduleEdits: saved.submoduleEdits?.map(readable) };
  await converter.upload(await store.changes(saved.start, work.tree), work.filters);
  return { kind: 'ready', proposal };
}

/** A commit of `tree` on `tip`, unless it would change nothing. */
export async function propose(
  store: GitObjectStore,
  tip: string,
  tree: string,
  message: string,
): Promise<Proposal | undefined> {
  const files = await changedFiles(store, tip, tree);
  if (files.length === 0) return undefined;
  const commit = await store.commit(tree, tip, message);
  const pack = await store.pack([{ id: commit }], [tip]);
  if (!pack) throw new GitError('The commit is too large to push. Split the job into smaller ones.');
  return { commit, files, data: encode('proposal', { parent: tip }, pack) };
}

async function changedFiles(store: GitObjectStore, from: string, to: string): Promise<string[]> {
  return (await store.changes(from, to)).map(({ path }) => readable(path));
}
