import { z } from 'zod';
import { lastUpdateSchema } from './batch-update.ts';
import { estimateSchema } from './estimate.ts';
import { flagSchema } from './flags.ts';
import { progressSchema } from './progress.ts';
import { publicationSchema } from './publication.ts';
import { resultCountsSchema } from './result-counts.ts';
import { BATCH_STATES, JOB_STATES, REASONS, WAITS } from './states.ts';
import { batchSpecSchema, jobSpecSchema } from './submission.ts';
import { baseStatusSchema, selectionSchema, syncSchema } from './sync.ts';

const time = z.iso.datetime();

export const usageSchema = z.object({
  input_tokens: z.int().describe('Excludes cached tokens'),
  cache_read_tokens: z.int(),
  cache_write_tokens: z.int(),
  output_tokens: z.int(),
  cost_usd: z.number().nullable().describe('Null where a price is unknown'),
  known_cost_usd: z
    .number()
    .optional()
    .describe('The cost of the calls that have a price. Given if there are some, and `cost_usd` is null'),
});
export type Usage = z.infer<typeof usageSchema>;

export const unconfirmedSchema = z
  .object({ calls: z.int(), tokens: z.int(), cost_usd: z.number().nullable() })
  .describe(
    'Calls whose full usage was never reported, and the most that they could add to `usage`. This counts against budgets',
  );
export type Unconfirmed = z.infer<typeof unconfirmedSchema>;

const errorSchema = z.object({ reason: z.enum(REASONS), message: z.string(), at: time });
export type JobError = z.infer<typeof errorSchema>;

const diffstatSchema = z.object({ files: z.int(), insertions: z.int(), deletions: z.int() });
export type Diffstat = z.infer<typeof diffstatSchema>;

const reviewSchema = z.object({ approved: z.boolean(), reason: z.string() });
export type Review = z.infer<typeof reviewSchema>;

const reviewUsage = usageSchema.optional().describe('The part of `usage` that `review` used, if it has run');

const resultSchema = z.object({
  text: z.string(),
  commit: z.string().nullable().describe('Null without a repository, or if the job changed nothing'),
  files: z.array(z.string()),
  diffstat: diffstatSchema.optional().describe('Absent if a release without it stored the result'),
  flags: z.array(flagSchema).optional().describe('Absent if a release without them stored the result'),
  data: z.record(z.string(), z.unknown()).optional().describe('The object that fits `output_schema`'),
  review: reviewSchema.optional(),
  verify_output: z
    .string()
    .optional()
    .describe('What `verify` printed when it passed, shortened. Absent if it printed nothing'),
  by_transform: z.literal(true).optional().describe('Set if `transform` did the work, and the agent never ran'),
});
export type JobResult = z.infer<typeof resultSchema>;

export const jobSchema = jobSpecSchema.extend({
  id: z.string(),
  key: z.string().nullable(),
  batch_id: z.string().nullable(),
  parent_id: z.string().nullable(),
  branch: z.string().nullable(),
  state: z.enum(JOB_STATES),
  waiting_on: z.enum(WAITS).nullable(),
  waiting_detail: z
    .string()
    .nullable()
    .describe('An explanation of the wait, if there is more to say than `waiting_on`'),
  wake_at: time.nullable(),
  blocked_by: z.array(z.string()).describe('The ids of up to 100 jobs that this job waits for'),
  created_at: time,
  started_at: time.nullable(),
  ended_at: time.nullable(),
  ran_ms: z.int().describe('The time that the job has spent in the state `running`, before `running_since`'),
  running_since: time.nullable().describe('When the current run started'),
  failed_attempts: z.int(),
  escalations: z.int().optional().describe('How many entries of `escalate` the job has moved on to'),
  turns: z.int().describe('The number of saved model replies'),
  progress: progressSchema.nullable(),
  usage: usageSchema,
  review_usage: reviewUsage,
  unconfirmed: unconfirmedSchema,
  usage_with_children: usageSchema
    .optional()
    .describe('The usage of a submitted job and its subagents, if it has used `task`. This counts against its budget'),
  commits: z
    .array(z.string())
    .optional()
    .describe('The job’s commits on its branch, in any state. Absent if it has none'),
  result: resultSchema.nullable(),
  verify_output: z
    .string()
    .optional()
    .describe('As in `result`, for a job that passed `verify` and is dead of `review_rejected`'),
  rejected_work: resultSchema
    .pick({ text: true, flags: true })
    .optional()
    .describe('The answer and the flags of a job that is dead of `review_rejected`, `flagged` or `no_changes`'),
  last_error: errorSchema.nullable(),
  errors: z.array(errorSchema),
});
export type Job = z.infer<typeof jobSchema>;

export const batchSchema = batchSpecSchema.extend({
  id: z.string(),
  name: z.string().nullable(),
  branch: z.string().nullable(),
  state: z.enum(BATCH_STATES),
  paused: z.boolean(),
  pause_reason: z.string().nullable(),
  verifying: z.boolean().describe('Whether `final_verify` is running, or waiting for a slot'),
  final_verify_passed: z.boolean().nullable().describe('Null unless `final_verify` has run since the last job ended'),
  counts: z.record(z.enum(JOB_STATES), z.int()).describe('The batch’s jobs by state, excluding subagents'),
  result_counts: resultCountsSchema,
  waiting: z.partialRecord(z.enum(WAITS), z.int()).describe('The batch’s queued jobs by wait reason'),
  waiting_detail: z.string().nullable().describe('Why `final_verify` or the check of the branch waits, if it does'),
  usage: usageSchema,
  review_usage: reviewUsage,
  unconfirmed: unconfirmedSchema,
  last_error: errorSchema
    .nullable()
    .describe(
      'While the batch is incomplete or has paused itself: which landed work is missing, or the failure of `final_verify`, or else of the job that died last',
    ),
  estimate: estimateSchema.optional(),
  last_update: lastUpdateSchema.optional(),
  sync: syncSchema.optional(),
  selection: selectionSchema.optional(),
  base_status: baseStatusSchema
    .optional()
    .describe('How far the branch is behind its base. Given when one batch is read, if it has ended or is paused'),
  publication: publicationSchema.optional(),
  created_at: time,
  ended_at: time.nullable(),
});
export type Batch = z.infer<typeof batchSchema>;

export const eventSchema = z.object({
  type: z.string(),
  at: time,
  job_id: z.string().nullable(),
  batch_id: z.string().nullable(),
  data: z.record(z.string(), z.unknown()),
});
export type SluiceEvent = z.infer<typeof eventSchema>;
