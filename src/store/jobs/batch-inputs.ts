// A batch keeps its input as it was written, so that a client without the batch file can edit it and send an update.
// The stored text has one line of JSON for the last submission or update, and one for each addition of jobs since.
import type { Redis } from 'ioredis';
import type { BatchInput, JobSources } from '../../jobs/submission.ts';
import { key } from '../keys.ts';

/** One script writes the input, and Redis serves no other client in that time. */
export const MAX_INPUT_BYTES = 8 * 1024 * 1024;

/** Encodes a line for accept-submission.lua. It is empty if the input is too large to keep. */
export function encodeInput(input: BatchInput | JobSources): string {
  const line = `${JSON.stringify(input)}\n`;
  return Buffer.byteLength(line) <= MAX_INPUT_BYTES ? line : '';
}

/** Returns the batch's input, with the jobs and templates that were added after it, or undefined if none is kept. */
export async function readInput(redis: Redis, batchId: string): Promise<BatchInput | undefined> {
  const lines = (await redis.get(key('batch', batchId, 'input')))?.trimEnd().split('\n') ?? [];
  const parts = lines.map((line) => JSON.parse(line) as BatchInput);
  if (parts.length <= 1) return parts[0];
  const [jobs, templates] = [parts.flatMap((part) => part.jobs ?? []), parts.flatMap((part) => part.for_each ?? [])];
  return {
    ...parts[0],
    jobs: jobs.length > 0 ? jobs : undefined,
    for_each: templates.length > 0 ? templates : undefined,
  };
}
