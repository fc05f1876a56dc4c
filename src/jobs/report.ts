import { z } from 'zod';
import { batchSchema, unconfirmedSchema, usageSchema } from './job.ts';
import { JOB_STATES, REASONS } from './states.ts';

/** The phases of an attempt that the worker times. The gate times the rest. */
export type Phase = 'setup' | 'transform' | 'tools' | 'checks' | 'verify' | 'landing';
/** Whole milliseconds. */
export type PhaseTimes = Partial<Record<Phase, number>>;

export const WAITING = [
  'slots',
  'quota',
  'rate_limits',
  'provider',
  'repository',
  'budget',
  'scopes',
  'dependencies',
  'subagents',
  'backoff',
  'schedule',
  'paused',
] as const;
export const WORKING = [
  'model',
  'tools',
  'setup',
  'transform',
  'checks',
  'verify',
  'landing',
  'final_verify',
  'other',
] as const;
export type Activity = (typeof WAITING | typeof WORKING)[number];

/** The checks that can refuse a job's work, in the order in which they run. Each has the name of its field. */
export const CHECKS = [
  'scope',
  'changes',
  'reject_flags',
  'output_schema',
  'verify',
  'review',
  'final_verify',
] as const;
export type Check = (typeof CHECKS)[number];

const catchesSchema = z.object({
  failures: z.int().describe('How often the check refused work'),
  jobs: z.int().describe('The jobs whose work it refused at least once'),
  fixed: z.int().describe('Those of `jobs` that have since succeeded'),
});

const savingSchema = z.object({
  usd: z
    .number()
    .nullable()
    .describe('Negative if it cost money. Null if a price, or a job to compare with, is missing'),
  is_estimate: z.boolean(),
});

const rate = z.number().nullable();
const cacheHitRate = rate.describe('Cache reads, as a share of all tokens that the model read');

export const reportSchema = z.object({
  batch_id: z.string(),
  ...batchSchema.pick({
    name: true,
    state: true,
    counts: true,
    result_counts: true,
    final_verify_passed: true,
    review_usage: true,
  }).shape,
  subagents: z.int().describe('Jobs that `task` started. Every figure but `counts` and `result_counts` includes them'),
  elapsed_seconds: z.number().describe('From submission to the end of the batch, or to now'),
  time_seconds: z.record(z.enum([...WAITING, ...WORKING]), z.number()).describe('Summed over the batch’s jobs'),
  usage: usageSchema,
  unconfirmed: unconfirmedSchema,
  cache_hit_rate: cacheHitRate,
  savings: z
    .object({
      caching: savingSchema.extend({
        known_usd: z.number().optional().describe('If `usd` is null: the saving on the calls whose price was recorded'),
      }),
      transform: savingSchema.extend({ jobs: z.int().describe('The jobs that succeeded without the agent') }),
      escalation: savingSchema.extend({ escalated_jobs: z.int().describe('The jobs that moved to another model') }),
    })
    .describe('The manual’s page on reports gives each method'),
  by_model: z.array(
    z.object({ provider: z.string(), model: z.string(), usage: usageSchema, cache_hit_rate: cacheHitRate }),
  ),
  by_agent: z.array(z.object({ agent: z.string(), jobs: z.int(), usage: usageSchema, cache_hit_rate: cacheHitRate })),
  clients: z
    .array(z.object({ name: z.string(), calls: z.int(), usage: usageSchema }))
    .describe('What client keys used while the batch ran. No other figure includes it'),
  by_job: z
    .array(
      z.object({
        id: z.string(),
        key: z.string().nullable(),
        state: z.enum(JOB_STATES),
        subagents: z.int(),
        turns: z.int(),
        running_seconds: z.number(),
        usage: usageSchema,
      }),
    )
    .describe('Each job with its subagents, most expensive first'),
  other_jobs: z.object({ jobs: z.int(), usage: usageSchema }).describe('The jobs that `top` left out of `by_job`'),
  turns: z.int(),
  turns_paid_twice: z.int().describe('Calls that were cut off or lost after the provider may have billed them'),
  retries: z
    .partialRecord(z.enum([...REASONS, 'worker_died']), z.int())
    .describe('By the reason of the preceding failure'),
  caught: z.record(z.enum(CHECKS), catchesSchema).describe('What each check caught'),
  landings: z.int(),
  conflicts: z.int(),
  conflict_rate: rate.describe('Conflicts, as a share of landings and conflicts'),
  concurrency: z.object({
    max_concurrent: z.int().describe('The lower of the batch’s and the daemon’s current limits'),
    mean_running: z.number().describe('The mean number of running jobs while the batch was active'),
    more_would_help: z.boolean().nullable().describe('Null if the data is inconclusive'),
    verdict: z.string(),
  }),
});
export type Report = z.infer<typeof reportSchema>;
