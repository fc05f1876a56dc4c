import type { JobResult } from './job.ts';

/** Combines the result of a job's rework with the result of what it had already landed. */
export function addRework(landed: JobResult, rework: JobResult): JobResult {
  const files = [...new Set([...landed.files, ...rework.files])];
  const sum = (count: 'insertions' | 'deletions'): number =>
    (landed.diffstat?.[count] ?? 0) + (rework.diffstat?.[count] ?? 0);
  const flags = [...(landed.flags ?? []), ...(rework.flags ?? [])];
  return {
    ...rework,
    commit: rework.commit ?? landed.commit,
    files,
    diffstat: { files: files.length, insertions: sum('insertions'), deletions: sum('deletions') },
    flags: [...new Map(flags.map((flag) => [`${flag.kind} ${flag.path}`, flag])).values()],
    review: rework.review ?? landed.review,
  };
}
