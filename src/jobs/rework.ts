import type { JobResult } from './job.ts';

/** Combines the result of a job's rework with the result of what it had already landed. */
export function addRework(landed: JobResult, rework: JobResult): JobResult {
  const files = [...new Set([...landed.files, ...rework.files])];
  const sum = (count: 'insertions' | 'deletions'): number =>
    (landed.diffstat?.[count] ?? 0) + (rework.diffstat?.[count] ?? 0);
  // The rework's own flags include the earlier flags that still hold for these files.
  const reworked = new Set<string | null>(rework.files);
  const flags = [...(landed.flags ?? []).filter(({ path }) => !reworked.has(path)), ...(rework.flags ?? [])].filter(
    ({ kind }) => kind !== 'no_changes' || files.length === 0,
  );
  // An older release did not look for flags, so a rework that raises none does not make the whole job clean.
  const isChecked = landed.flags !== undefined || flags.length > 0;
  return {
    ...rework,
    commit: rework.commit ?? landed.commit,
    files,
    diffstat: landed.diffstat && { files: files.length, insertions: sum('insertions'), deletions: sum('deletions') },
    flags: isChecked ? [...new Map(flags.map((flag) => [`${flag.kind} ${flag.path}`, flag])).values()] : undefined,
    review: rework.review ?? landed.review,
  };
}
