import { z } from 'zod';

const ATTENTION_KINDS = [
  'no_worker',
  'fleet_paused',
  'provider_parked',
  'model_throttled',
  'waiting_on_quota',
  'waiting_on_provider',
  'waiting_on_budget',
  'waiting_on_repository',
  'batch_paused',
  'batch_waiting',
  'batch_incomplete',
  'publication_failed',
  'more_batches',
  'dead_letters',
  'schedule_failed',
  'schedule_missed',
  'receiver_failing',
] as const;
export type AttentionKind = (typeof ATTENTION_KINDS)[number];

export const attentionItemSchema = z.object({
  kind: z.enum(ATTENTION_KINDS),
  title: z.string(),
  detail: z.string().optional().describe('The cause. It may quote a provider, git or a command'),
  retry_at: z.iso.datetime().optional().describe('When Sluice tries again by itself'),
  provider: z.string().optional(),
  batch_id: z.string().optional(),
  job_id: z.string().optional().describe('One of the jobs that wait'),
});
/** Something that holds up work, or that has failed and waits for a person. */
export type AttentionItem = z.infer<typeof attentionItemSchema>;
