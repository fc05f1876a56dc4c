import type { GitObjectStore } from '../workspace/git/object-store.ts';
import type { Change } from '../workspace/git/trees.ts';
import { type CommitRange, findReverted, rangeArgs } from '../workspace/landing/message.ts';
import {
  changesByResolvers,
  findSyncMerges,
  renamesBetween,
  type SyncMerge,
} from '../workspace/landing/sync-merges.ts';

/** A commit whose work is on the result branch. */
export interface WorkCommit {
  /** An entry for changes that were made in a merge of the base has no id, parent or author. */
  id?: string;
  parent?: string;
  author?: string;
  /** Undefined if a person made the commit. */
  jobId: string | undefined;
  message: string;
  /** A file that the base has since renamed is listed under its new name. */
  changes: Change[];
}

export interface History {
  /** Oldest first. Merges of the base, reverted commits and their reverts are left out. */
  commits: WorkCommit[];
  /** The difference between the base and the tip. Each of these paths is changed by at least one of `commits`. */
  changes: Change[];
  /** False if a person's commit is the branch's tip, because `final_verify` does not run again for one. */
  endsWithSluice: boolean;
}

interface LoggedCommit extends Pick<WorkCommit, 'jobId' | 'message'> {
  id: string;
  parents: string[];
  author: string;
}

const JOB_TRAILER = /^Sluice-Job: (\w+)$/m;
const REVERT_TRAILER = /^Sluice-Revert: /m;
const SLUICE_TRAILER = /^Sluice-\w+: /m;
const ADAPTATION_MESSAGE = 'Adapt to the base\n';

/** Reads what the result branch changes, and which job changed it. */
export async function readHistory(objects: GitObjectStore, range: CommitRange): Promise<History> {
  const [log, syncs, reverted, outsideBase, changes] = await Promise.all([
    readLog(objects, range),
    findSyncMerges(objects, range),
    findReverted(objects, range),
    objects.git.text(['rev-list', ...rangeArgs(range)]).then((ids) => new Set(ids.split('\n'))),
    objects.changes(range.base, range.tip),
  ]);
  const mergesBase = ({ parents: [, merged] }: LoggedCommit) => merged !== undefined && !outsideBase.has(merged);

  const commits: WorkCommit[] = [];
  for (const commit of log) {
    const { id, jobId, author, message } = commit;
    const [parent = id] = commit.parents;
    if (mergesBase(commit)) {
      followRenames(commits, new Map(await renamesBetween(objects, parent, id)));
      const sync = syncs.find((it) => it.id === id);
      if (sync) commits.push(...(await adaptationsIn(objects, sync, commits)));
    } else if (!reverted.has(id) && !REVERT_TRAILER.test(message))
      commits.push({ id, parent, jobId, author, message, changes: [...(await objects.changes(parent, id))] });
  }

  const touched = pathsOf(commits);
  const byMerges = changes.filter(({ path }) => !touched.has(path));
  if (byMerges.length > 0) commits.push({ jobId: undefined, message: ADAPTATION_MESSAGE, changes: byMerges });
  return { commits, changes: [...changes], endsWithSluice: SLUICE_TRAILER.test(log.at(-1)?.message ?? '') };
}

export const pathsOf = (commits: WorkCommit[]): Set<string> =>
  new Set(commits.flatMap(({ changes }) => changes.map(({ path }) => path)));

/** Gives each of the `earlier` commits' jobs an entry with the files that it adapted in `sync`. */
async function adaptationsIn(objects: GitObjectStore, sync: SyncMerge, earlier: WorkCommit[]): Promise<WorkCommit[]> {
  if (sync.adaptations.length === 0) return [];
  const { changes } = await changesByResolvers(objects, sync);
  return earlier.flatMap(({ id, jobId }) => {
    const paths = new Set(sync.adaptations.filter(({ commit }) => commit === id).map(({ path }) => path));
    if (paths.size === 0) return [];
    return { jobId, message: ADAPTATION_MESSAGE, changes: changes.filter(({ path }) => paths.has(path)) };
  });
}

async function readLog(objects: GitObjectStore, range: CommitRange): Promise<LoggedCommit[]> {
  const args = ['log', '-z', '--first-parent', '--reverse', '--format=%H %P%n%an <%ae>%n%B', ...rangeArgs(range)];
  const records = (await objects.git.bytes(args)).toString().split('\0').slice(0, -1);
  return records.map((record) => {
    const [ids = '', author = '', ...lines] = record.split('\n');
    const [id = '', ...parents] = ids.trim().split(' ');
    const message = lines.join('\n');
    return { id, parents, author, message, jobId: JOB_TRAILER.exec(message)?.[1] };
  });
}

function followRenames(commits: WorkCommit[], renames: Map<string, string>): void {
  for (const commit of commits)
    commit.changes = commit.changes.map((change) => ({ ...change, path: renames.get(change.path) ?? change.path }));
}
