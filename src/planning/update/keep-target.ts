// An update cannot change where a batch's work starts or lands, because its landed and saved work is built on that.
import type { Batch } from '../../jobs/job.ts';
import type { BatchInput, BatchSpec, JobSpec } from '../../jobs/submission.ts';
import { ValidationError } from '../../jobs/validation.ts';
import type { Member } from '../../store/jobs/members.ts';
import type { Workspaces } from '../../workspace/types.ts';

const FIELDS = ['repo', 'base', 'branch'] as const;
type Field = (typeof FIELDS)[number];

function refuse(path: PropertyKey[], field: Field, owner: string, old: string | undefined): never {
  const detail = `An update cannot change \`${field}\`, which is ${old === undefined ? 'unset' : `"${old}"`} for ${owner}. Change it back, or submit a new batch`;
  throw new ValidationError([{ path: [...path, field], detail }]);
}

/** Fills in the `repo`, `base` and `branch` that the request leaves out. Throws `ValidationError` if it has others. */
export function withTargetOf(id: string, old: BatchSpec, input: BatchInput): BatchInput {
  const defaults = { repo: undefined, base: 'HEAD', branch: `sluice/${id}` };
  const filled = { ...input };
  for (const field of FIELDS) {
    const [before, after] = [old, input].map((batch) => batch.defaults?.[field] ?? batch[field]);
    const fixed = before ?? defaults[field];
    if (after === undefined) {
      if (fixed !== defaults[field]) filled[field] = before;
    } else if (fixed !== undefined && after !== fixed) {
      refuse(input.defaults?.[field] ? ['defaults'] : [], field, id, fixed);
    }
  }
  return filled;
}

/** Throws `ValidationError` unless a job keeps its `repo`, `base` and `branch`. `path` locates it in the request. */
export function requireSameTarget({ id, key, spec: old }: Member, spec: JobSpec, path: PropertyKey[]): void {
  const [before, after] = [old, spec].map(({ repo, base = 'HEAD', branch }) => ({ repo, base, branch }));
  const field = FIELDS.find((name) => before?.[name] !== after?.[name]);
  if (field) refuse(path, field, key === undefined ? id : `the job "${key}"`, before?.[field]);
}

/** Returns workspaces that resolve each `base` to the commit that it named when the batch first used or last synced it. */
export function withPinnedBases(workspaces: Workspaces, members: Member[], { branch, sync }: Batch): Workspaces {
  const nameOf = (repo: string, base = 'HEAD'): string => `${repo}\0${base}`;
  const commits = new Map<string, string>();
  for (const { spec } of members.toReversed()) {
    const commit = (spec.branch === branch && sync?.base_commit) || spec.base_commit;
    if (spec.repo && commit) commits.set(nameOf(spec.repo, spec.base), commit);
  }

  return {
    ...workspaces,
    async resolve(request) {
      // Asking for the commit also works if the ref has been deleted. The request may spell the repository differently
      // from the stored jobs, so the commit is looked up again under the resolved name.
      const base = commits.get(nameOf(request.repo, request.base)) ?? request.base;
      const target = await workspaces.resolve({ ...request, base });
      return { ...target, base_commit: commits.get(nameOf(target.repo, request.base)) ?? target.base_commit };
    },
  };
}
