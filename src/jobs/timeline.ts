import { z } from 'zod';
import { usageSchema } from './job.ts';
import { JOB_STATES, WAITS } from './states.ts';

/** `unknown` stands for the early part of a state history that grew too long to keep. */
const TIMELINE_STATUSES = ['running', ...WAITS, 'dead', 'unknown'] as const;
export type TimelineStatus = (typeof TIMELINE_STATUSES)[number];

const segmentSchema = z.object({
  doing: z.enum(TIMELINE_STATUSES).describe('`running`, `dead` until a retry, or what the job waited on'),
  from_ms: z.int().describe('Milliseconds since the batch’s `created_at`'),
  to_ms: z.int().nullable().describe('Null for the current segment'),
});
export type Segment = z.infer<typeof segmentSchema>;

export const timelineRowSchema = z.object({
  id: z.string(),
  key: z.string().nullable(),
  state: z.enum(JOB_STATES),
  wake_at: z.iso
    .datetime()
    .nullable()
    .describe('When the current timed wait ends, after which the job waits for a slot'),
  turns: z.int(),
  cost_usd: z.number().nullable().describe('Includes subagents. Null where a price is unknown'),
  known_cost_usd: usageSchema.shape.known_cost_usd,
  segments: z.array(segmentSchema),
});
export type TimelineRow = z.infer<typeof timelineRowSchema>;

/** The time at which a job entered a state or started a wait. */
export interface StateChange {
  name: string;
  at: number;
  wakeAt?: number;
}

/** store/lua/lib/jobs/state-history.lua describes the format. */
export const parseStateHistory = (history: string): StateChange[] =>
  history
    .split(' ')
    .slice(1)
    .map((change) => {
      const [name = '', at, wakeAt] = change.split(':');
      return { name, at: Number(at), wakeAt: wakeAt === undefined ? undefined : Number(wakeAt) };
    });

export type Span = [from: number, to: number];

const ENDED_STATES = ['succeeded', 'dead', 'cancelled', 'skipped'];

/** Divides a job's time since its first start, to leave out the time between an end and its next start. */
export function activeSpansOf(history: StateChange[], [startedAt, endedAt]: Span): Span[] {
  const spans: Span[] = [];
  let from: number | undefined = startedAt;
  for (const { name, at } of history.filter((change) => change.at >= startedAt)) {
    if (name === 'running') from ??= at;
    if (from === undefined || !ENDED_STATES.includes(name)) continue;
    spans.push([from, at]);
    from = undefined;
  }
  return from === undefined ? spans : [...spans, [from, endedAt]];
}

const isTimelineStatus = (name: string): name is TimelineStatus => TIMELINE_STATUSES.some((status) => status === name);

/** Adds a `slot` change at the end of each timed wait, because the store records no change then. */
const withWakeUps = (history: StateChange[], now: number): StateChange[] =>
  history.flatMap((change, index) => {
    const { at, wakeAt = Infinity } = change;
    return wakeAt <= (history[index + 1]?.at ?? now) ? [change, { name: 'slot', at: Math.max(at, wakeAt) }] : change;
  });

/** Returns the segments between a job's state changes, in milliseconds since `origin`. */
export function segmentsOf(history: StateChange[], origin: number, now: number): Segment[] {
  const changes = withWakeUps(history, now)
    .filter(({ at }, index, all) => at !== all[index + 1]?.at)
    .filter(({ name }, index, all) => name !== all[index - 1]?.name);
  return changes.flatMap(({ name, at }, index) => {
    const next = changes[index + 1];
    if (!isTimelineStatus(name) || (name === 'dead' && !next)) return [];
    return { doing: name, from_ms: Math.round(at - origin), to_ms: next ? Math.round(next.at - origin) : null };
  });
}
