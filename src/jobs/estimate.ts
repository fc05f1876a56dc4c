import { z } from 'zod';
import { sumBy } from './collections.ts';

export const estimateSchema = z
  .object({
    measured_jobs: z.int().describe('The number of succeeded and dead jobs that the estimate is based on'),
    cost_usd: z.number().nullable().describe('For the whole batch, with what it has spent. Null if a price is unknown'),
    tokens: z.int().describe('For the whole batch, without cache reads'),
    remaining_ms: z.int().describe('The time from a resume to the end, if no rate limit or other batch slows it'),
    concurrency: z.int().describe('The number of jobs that are assumed to run at once'),
  })
  .describe('While the batch is paused after its canary: an estimate, from the jobs that have run');
export type Estimate = z.infer<typeof estimateSchema>;

/** What a job or a batch has used. */
export interface Spent {
  usd: number | null;
  tokens: number;
}

/** A job that has run. `weight` says how many of the other jobs it stands for, relative to the rest. */
export type MeasuredJob = Spent & { ranMs: number; weight: number };

export interface BatchProgress {
  spent: Spent;
  queued: number;
  slots: number;
  /** This many jobs of the batch must run one after another. */
  chainLength: number;
}

/** Projects a batch as if each queued job will be like the weighted mean of the measured ones. */
export function estimateBatch(measured: MeasuredJob[], batch: BatchProgress): Estimate | undefined {
  const { spent, queued, slots, chainLength } = batch;
  const totalWeight = sumBy(measured, ({ weight }) => weight);
  if (totalWeight === 0 || queued === 0) return undefined;
  const mean = (amountOf: (job: MeasuredJob) => number): number =>
    sumBy(measured, (job) => amountOf(job) * job.weight) / totalWeight;
  const rounds = Math.max(Math.ceil(queued / slots), Math.min(chainLength, queued));
  return {
    measured_jobs: measured.length,
    cost_usd: spent.usd === null ? null : Number((spent.usd + queued * mean(({ usd }) => usd ?? 0)).toFixed(6)),
    tokens: Math.round(spent.tokens + queued * mean(({ tokens }) => tokens)),
    remaining_ms: Math.round(rounds * mean(({ ranMs }) => ranMs)),
    concurrency: Math.ceil(queued / rounds),
  };
}
