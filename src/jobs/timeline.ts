import { z } from 'zod';
import { JOB_STATES, WAITS } from './states.ts';

/** `unknown` stands for the early part of a trail that grew too long to keep. */
export const TIMELINE_STATUSES = ['running', ...WAITS, 'dead', 'unknown'] as const;
export type TimelineStatus = (typeof TIMELINE_STATUSES)[number];

const segmentSchema = z.object({
  doing: z.enum(TIMELINE_STATUSES).describe('`running`, `dead` until a retry, or what it waited on'),
  from_ms: z.int().describe('After the batch’s `created_at`'),
  to_ms: z.int().nullable().describe('Null while it lasts'),
});
export type Segment = z.infer<typeof segmentSchema>;

export const timelineRowSchema = z.object({
  id: z.string(),
  key: z.string().nullable(),
  state: z.enum(JOB_STATES),
  wake_at: z.iso.datetime().nullable().describe('When its last segment will turn into a wait for a slot'),
  turns: z.int(),
  cost_usd: z.number().nullable().describe('With its subagents. Null where a price is unknown'),
  segments: z.array(segmentSchema),
});
export type TimelineRow = z.infer<typeof timelineRowSchema>;

/** The moment at which a job took up a state or a wait. */
export interface StateChange {
  name: string;
  at: number;
  wakeAt?: number;
}

const isDoing = (name: string): name is TimelineStatus => TIMELINE_STATUSES.some((doing) => doing === name);

/** Nothing is written when a timed wait ends, but from then on the job waits only for a slot. */
const withWakings = (marks: StateChange[], now: number): StateChange[] =>
  marks.flatMap((mark, index) => {
    const { at, wakeAt = Infinity } = mark;
    return wakeAt <= (marks[index + 1]?.at ?? now) ? [mark, { name: 'slot', at: Math.max(at, wakeAt) }] : mark;
  });

/** The stretches between a job's marks, timed from `origin`. */
export function segmentsOf(marks: StateChange[], origin: number, now: number): Segment[] {
  const changes = withWakings(marks, now)
    .filter(({ at }, index, all) => at !== all[index + 1]?.at)
    .filter(({ name }, index, all) => name !== all[index - 1]?.name);
  return changes.flatMap(({ name, at }, index) => {
    const next = changes[index + 1];
    if (!isDoing(name) || (name === 'dead' && !next)) return [];
    return { doing: name, from_ms: Math.round(at - origin), to_ms: next ? Math.round(next.at - origin) : null };
  });
}
