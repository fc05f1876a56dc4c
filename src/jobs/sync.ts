import { z } from 'zod';

export const syncSchema = z
  .object({
    state: z
      .enum(['running', 'resolving', 'done', 'failed', 'cancelled'])
      .describe('`resolving` means that agents are resolving conflicts'),
    to: z.string().describe('The commit of the base that was asked for last'),
    base_commit: z.string().nullable().describe('The newest commit of the base that a sync has merged'),
    error: z.string().nullable().describe('Why the sync has failed'),
  })
  .describe('The latest request to merge the base into the result branch');
export type Sync = z.infer<typeof syncSchema>;

export const MAX_NEW_PATHS = 100;

export const baseStatusSchema = z.object({
  commit: z.string().describe('The commit that `base` names now'),
  behind: z.int().describe('How many of the base’s commits the result branch lacks'),
  is_rewritten: z.boolean().describe('The base no longer has a commit that the result branch took from it'),
  new_path_count: z.int().describe('How many more files and folders the globs of `for_each` select on the base now'),
  new_paths: z.array(z.string()).describe(`The first ${MAX_NEW_PATHS} of them`),
});
export type BaseStatus = z.infer<typeof baseStatusSchema>;

const globs = z.union([z.string(), z.array(z.string())]).optional();

export const selectionSchema = z
  .object({ commit: z.string(), globs: z.array(z.object({ files: globs, directories: globs })) })
  .describe('The globs of the batch’s `for_each`, and the commit on which they were expanded');
export type Selection = z.infer<typeof selectionSchema>;

/** Returns the id of the hidden job that syncs a batch. store/lua/lib/jobs/jobs.lua has the same rule. */
export const syncJobId = (batchId: string): string => batchId.replace(/^batch/, 'sync');

/** The conflicts of a sync that a job has been sent back to resolve. */
export interface Assignment {
  /** The commit that the job's workspace starts from. It has the base merged in, without the job's side of these files. */
  start: string;
  /** Identifies the job's side of the files. A resolution is of no use once that has changed. */
  digest: string;
}
