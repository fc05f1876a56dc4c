import type { Redis } from 'ioredis';
import { type Estimate, estimateBatch, type MeasuredJob, type Spent } from '../../jobs/estimate.ts';
import { key } from '../keys.ts';
import { type BatchRecord, type JobRecord, jsonIn, numberIn, spendingIn } from '../records.ts';
import { readJobFields } from './members.ts';

/** An estimate reads at most this many succeeded jobs, and as many dead ones. */
const MAX_MEASURED = 250;
const USAGE_FIELDS = ['input_tokens', 'cache_write_tokens', 'output_tokens', 'nano_usd', 'unpriced_calls'];

function spentIn(record: Partial<Record<string, string>>): Spent {
  const { input_tokens, cache_write_tokens, output_tokens, cost_usd } = spendingIn(record).usage;
  return { usd: cost_usd, tokens: input_tokens + cache_write_tokens + output_tokens };
}

/** Estimates a batch's cost and time from its jobs that have ended. */
export async function readEstimate(redis: Redis, batch: BatchRecord): Promise<Estimate | undefined> {
  const weights = jsonIn<Record<string, number>>(batch, 'canary_weights') ?? {};
  async function measure(job: JobRecord): Promise<MeasuredJob> {
    // A job with subagents has their usage and its own under another key.
    const usage = job.root_id ? await redis.hgetall(key('job', job.id, 'family')) : job;
    return { ...spentIn(usage), ranMs: numberIn(job, 'ms_running'), weight: weights[job.id] ?? 1 };
  }

  const measured: MeasuredJob[] = [];
  for (const state of ['succeeded', 'dead']) {
    const limit = measured.length + MAX_MEASURED;
    const fields = [...USAGE_FIELDS, 'ms_running', 'root_id'];
    for await (const job of readJobFields(redis, key('index', batch.id, state), fields))
      if (measured.push(await measure(job)) >= limit) break;
  }
  const fleetSlots = Number((await redis.hget(key('limits'), 'max_concurrent')) ?? 1);
  return estimateBatch(measured, {
    spent: spentIn(batch),
    queued: batch.counts.queued,
    slots: Math.max(1, Math.min(fleetSlots, Number(batch.max_concurrent ?? Infinity))),
    chainLength: numberIn(batch, 'chain_length'),
  });
}
