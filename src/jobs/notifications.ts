import { z } from 'zod';

export const NOTIFY_FORMATS = ['webhook', 'slack', 'feishu', 'dingtalk', 'ntfy'] as const;
export type NotifyFormat = (typeof NOTIFY_FORMATS)[number];

/** What a receiver gets unless it has `events`: whatever ends or stops work. */
export const DEFAULT_NOTIFY_EVENTS = [
  'batch.succeeded',
  'batch.incomplete',
  'batch.cancelled',
  'batch.paused',
  'provider.parked',
  'provider.resumed',
  'budget.exhausted',
] as const;

export const NOTIFY_EVENTS = [
  ...DEFAULT_NOTIFY_EVENTS,
  'batch.created',
  'batch.resumed',
  'job.succeeded',
  'job.dead',
  'publication.done',
  'publication.failed',
  'schedule.fired',
] as const;
export type NotifyEvent = (typeof NOTIFY_EVENTS)[number];

/** How one request to a receiver ended. A failed message is sent again, and a dropped one is not. */
const DELIVERY_OUTCOMES = ['delivered', 'failed', 'dropped'] as const;
export type DeliveryOutcome = (typeof DELIVERY_OUTCOMES)[number];

const time = z.iso.datetime();

export const receiverStatusSchema = z.object({
  name: z.string(),
  pending: z.int().describe('The number of events that it has not yet been told of'),
  deliveries: z.record(z.enum(DELIVERY_OUTCOMES), z.int()).describe('The number of requests to it, by outcome'),
  last_delivered_at: time.nullable(),
  failure: z
    .object({ message: z.string(), since: time, retry_at: time.nullable() })
    .nullable()
    .describe('Set if its last request failed'),
});
export type ReceiverStatus = z.infer<typeof receiverStatusSchema>;
