import { z } from 'zod';
import { JOB_STATES } from './states.ts';
import { batchInputSchema } from './submission.ts';

export const submissionSchema = z.object({
  revision: z.int().describe('Counts the batch’s updates and additions. Give it to `PUT` as `if_revision`'),
  batch: batchInputSchema.describe('The body of the last submission or update, with the jobs that were added since'),
});
export type Submission = z.infer<typeof submissionSchema>;

const changeSchema = z.object({
  id: z.string().nullable().describe('Null for a job that does not exist yet'),
  key: z.string().nullable(),
  state: z.enum(JOB_STATES).nullable().describe('The job’s state before the update'),
  fields: z.array(z.string()).describe('The fields that differ. Empty for a job that is new or is no longer listed'),
});
export type JobChange = z.infer<typeof changeSchema>;

/** What an update can do to a job. */
export const UPDATE_OUTCOMES = ['added', 'changed', 'requeued', 'skipped', 'kept'] as const;
export type UpdateOutcome = (typeof UPDATE_OUTCOMES)[number];

const byOutcome = <Value extends z.ZodType>(value: Value): Record<UpdateOutcome, Value> => ({
  added: value.describe('New keys, and keys that an earlier update had skipped'),
  changed: value.describe('Queued jobs that take new fields'),
  requeued: value.describe('Dead jobs that take new fields and run again'),
  skipped: value.describe('Unstarted jobs that are no longer listed'),
  kept: value.describe('Jobs that differ from the request and stay as they are, such as landed and running ones'),
});

export const updateWarningsSchema = z.array(z.string()).describe('Effects of the update that may be unintended');

export const updatePlanSchema = z.object({
  dry_run: z.literal(true),
  ...byOutcome(z.array(changeSchema)),
  unchanged: z.int().describe('The number of jobs that match the request'),
  is_reordered: z.boolean().describe('Whether the jobs that can still run take their places in the order again'),
  batch_fields: z.array(z.string()).describe('The batch’s own fields that change'),
  warnings: updateWarningsSchema,
  digest: z.string().describe('Identifies these changes. Give it to the real `PUT` as `if_digest`'),
});
export type UpdatePlan = z.infer<typeof updatePlanSchema>;

export const lastUpdateSchema = z
  .object({
    at: z.iso.datetime(),
    in_progress: z.boolean().describe('While this is true the batch starts no job, and the counts are still growing'),
    ...byOutcome(z.int()),
  })
  .describe('What the latest `PUT` did, as numbers of jobs');
export type LastUpdate = z.infer<typeof lastUpdateSchema>;
