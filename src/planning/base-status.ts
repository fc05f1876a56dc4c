import { settingsIn } from '../jobs/fields/settings.ts';
import type { Batch } from '../jobs/job.ts';
import type { BatchInput, JobSpec } from '../jobs/submission.ts';
import { type BaseStatus, MAX_NEW_PATHS, type Selection } from '../jobs/sync.ts';
import type { Jobs } from '../store/jobs/jobs.ts';
import type { NewJob } from '../store/jobs/new-jobs.ts';
import { targetOf } from '../workspace/target.ts';
import type { Target, Workspaces } from '../workspace/types.ts';
import { foldersIn, select } from './for-each/select.ts';

/** The spec of the hidden job that merges a batch's base into its branch. It calls no model. */
export type SyncJob = JobSpec & Target;

/** Undefined if the batch has no branch of its own. */
export async function syncJobFor(jobs: Jobs, { id, branch }: Batch): Promise<SyncJob | undefined> {
  let after: number | undefined;
  // The first job nearly always lands on the batch's branch.
  for (let limit = 1; branch; limit = 200) {
    const { items, next } = await jobs.list({ owner: id }, { limit, after });
    const job = items.find((it) => it.branch === branch);
    const target = job && targetOf(job);
    if (target)
      return {
        ...settingsIn(job),
        ...target,
        base: job.base,
        agent: job.agent,
        priority: job.priority,
        prompt: 'sync',
      };
    if (next === undefined) break;
    after = next;
  }
  return undefined;
}

/** Compares a batch's branch with what its `base` names now. Throws `InvalidTarget` or `GitError`. */
export async function readBaseStatus(workspaces: Workspaces, batch: Batch, job: SyncJob): Promise<BaseStatus> {
  const { base_commit: commit } = await workspaces.resolve(job);
  if (commit === job.base_commit) return { commit, behind: 0, is_rewritten: false, new_path_count: 0, new_paths: [] };

  const history = await workspaces.withMirrored(job, async ({ objects: { git }, mirror }) => {
    const tip = (await mirror.remote.tip(job.branch)) ?? job.base_commit;
    for (const id of [tip, commit]) await mirror.fetch(id);
    const behind = Number(await git.text(['rev-list', '--count', commit, `^${tip}`, '--']));
    const taken = batch.sync?.base_commit ?? job.base_commit;
    const isRewritten = behind > 0 && (await git.tryRun(['merge-base', '--is-ancestor', taken, commit])).code !== 0;
    return { behind, is_rewritten: isRewritten };
  });
  const paths = batch.selection ? await newPaths(workspaces, job, batch.selection, commit) : [];
  return { commit, ...history, new_path_count: paths.length, new_paths: paths.slice(0, MAX_NEW_PATHS) };
}

async function newPaths(
  workspaces: Workspaces,
  target: Target,
  selection: Selection,
  commit: string,
): Promise<string[]> {
  const selectedAt = async (base_commit: string): Promise<Set<string>> => {
    const { paths } = await workspaces.readTree({ ...target, base_commit });
    return new Set(
      selection.globs.flatMap(({ files, directories = [] }) =>
        files ? select(paths, files) : select(foldersIn(paths), directories),
      ),
    );
  };
  const [before, now] = [await selectedAt(selection.commit), await selectedAt(commit)];
  return [...now].filter((path) => !before.has(path));
}

/** What a batch must remember of its `for_each` to tell which paths are new. Only globs can be matched again cheaply. */
export function selectionOf(
  { for_each = [] }: BatchInput,
  jobs: NewJob[],
  branch: string | undefined,
): Selection | undefined {
  const commit = jobs.find(({ spec }) => spec.branch === branch)?.spec.base_commit;
  const globs = [for_each]
    .flat()
    .filter(({ files, directories, repo, base }) => (files ?? directories) && !repo && !base)
    .map(({ files, directories }) => ({ files, directories }));
  return commit && globs.length > 0 ? { commit, globs } : undefined;
}
