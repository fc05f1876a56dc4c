import { GitError } from '../errors.ts';
import { readable } from '../files/disk.ts';
import { encode, type Saved } from '../format.ts';
import type { Store } from '../git/store.ts';
import type { CommitNote, Prepared } from '../types.ts';
import { merge } from './merge.ts';
import { commitMessage, findLanding } from './message.ts';
import { workIn } from './work.ts';

/** Squashes the work in `saved` into one commit on `tip`, the present end of a branch that began at `base`. */
export async function prepare(
  store: Store,
  saved: Saved,
  { base, tip }: { base: string; tip: string },
  note: CommitNote,
): Promise<Prepared> {
  const changedFiles = async (from: string, to: string) =>
    (await store.changes(from, to)).map(({ path }) => readable(path));

  const landed = await findLanding(store, note.jobId, base, tip);
  if (landed) return { kind: 'landed', commit: landed, files: await changedFiles(`${landed}^`, landed) };

  const work = await workIn(store, saved);
  if (work.unresolved.length > 0) return { kind: 'conflict', files: work.unresolved.map(readable) };

  const { tree, conflicts } = await merge(store, saved.start, work.tree, tip);
  if (conflicts.length > 0) return { kind: 'conflict', files: conflicts.map(({ path }) => readable(path)) };

  const files = await changedFiles(tip, tree);
  if (files.length === 0) return { kind: 'empty' };

  const commit = await store.git.text(['commit-tree', tree, '-p', tip], { input: Buffer.from(commitMessage(note)) });
  const pack = await store.pack([{ id: commit }], [tip]);
  if (!pack) throw new GitError('The commit is too large to push. Split the job into smaller ones.');
  return { kind: 'ready', proposal: { commit, files, data: encode('proposal', { parent: tip }, pack) } };
}
