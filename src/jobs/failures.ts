import { z } from 'zod';
import { REASONS } from './states.ts';

export const causeId = z
  .string()
  .regex(/^[0-9a-f]{10}$/, 'Give the `cause` of a group, as `sluice failures` prints it');

export const failureGroupSchema = z.object({
  cause: causeId.describe('Identifies the group. The same kind of failure always has the same `cause`'),
  reason: z.enum(REASONS),
  count: z.int(),
  summary: z.string().describe('The line of the first job’s error that says what went wrong'),
  sample: z.string().describe('That line, with the lines that follow it'),
  job_ids: z.array(z.string()).describe('In the order of submission'),
  job_keys: z.array(z.string().nullable()).describe('The key of each job in `job_ids`'),
  retry_command: z.string().describe('The command that retries exactly this group'),
});
export type FailureGroup = z.infer<typeof failureGroupSchema>;
