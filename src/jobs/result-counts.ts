import { z } from 'zod';
import { FLAG_KINDS, type FlagKind } from './flags.ts';

/** Every job that has succeeded is in exactly one of these. docs/results.md explains each. */
export const RESULT_CATEGORIES = ['clean', 'flagged', 'unchanged', 'unchecked'] as const;
export type ResultCategory = (typeof RESULT_CATEGORIES)[number];

/** Jobs can be listed by one kind of flag, or by having any flag. */
export const FLAG_FILTERS = [...FLAG_KINDS, 'any'] as const;
export type FlagFilter = (typeof FLAG_FILTERS)[number];

export const resultCountsSchema = z
  .object({
    clean: z.int().describe('Changed files, and raised no flag'),
    flagged: z.int().describe('Raised a flag other than `no_changes`'),
    unchanged: z.int().describe('Changed nothing, and raised no other flag'),
    unchecked: z.int().describe('Stored by a release that did not look for flags'),
    by_flag: z.record(z.enum(FLAG_KINDS), z.int()).describe('The number of jobs with each kind of flag'),
    with_data: z.int().describe('The number of jobs whose result has `data`'),
  })
  .describe('The batch’s succeeded jobs, excluding subagents. The first four counts add up to `counts.succeeded`');
export type ResultCounts = z.infer<typeof resultCountsSchema>;

/** The parts of a job's result that decide how it is counted. */
interface CountedResult {
  files: string[];
  flags?: { kind: FlagKind }[];
  data?: object;
  by_transform?: true;
}

export function categoryOf({ files, flags }: CountedResult): ResultCategory {
  if (!flags) return 'unchecked';
  if (flags.some(({ kind }) => kind !== 'no_changes')) return 'flagged';
  return files.length === 0 ? 'unchanged' : 'clean';
}

/** What the store counts and indexes a result by, so that lua/lib/jobs/job-results.lua never has to parse one. */
export const tagsOf = (result: CountedResult): string =>
  JSON.stringify({
    category: categoryOf(result),
    flags: [...new Set(result.flags?.map(({ kind }) => kind))],
    has_data: result.data && true,
    by_transform: result.by_transform,
  });

/** Builds a batch's counts. Results from a release without tags were never counted, so `unchecked` is the remainder. */
export function resultCountsOf(
  succeeded: number,
  count: (tag: ResultCategory | FlagKind | 'with_data') => number,
): ResultCounts {
  const [clean, flagged, unchanged] = [count('clean'), count('flagged'), count('unchanged')];
  const by_flag = Object.fromEntries(FLAG_KINDS.map((kind) => [kind, count(kind)])) as ResultCounts['by_flag'];
  return {
    clean,
    flagged,
    unchanged,
    unchecked: succeeded - clean - flagged - unchanged,
    by_flag,
    with_data: count('with_data'),
  };
}
