import { z } from 'zod';
import { cronIssue } from './cron.ts';
import { describeCron } from './describe-cron.ts';
import { timezone } from './fields/settings.ts';
import { isSelectedBySchedule, retrySchema } from './retry.ts';
import { REASONS } from './states.ts';
import { batchInputSchema } from './submission.ts';

export const MAX_SCHEDULES = 1000;

export const scheduleName = z
  .string()
  .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u, 'Name the schedule with up to 64 letters, digits, "_", "." and "-"');

const fields = z.strictObject({
  cron: z
    .string({ error: 'Give `cron`, such as "0 3 * * *" for 03:00 each day' })
    .max(256, { abort: true })
    .superRefine((cron, context) => {
      const issue = cronIssue(cron);
      if (issue) context.addIssue(issue);
    }),
  timezone: timezone.optional().describe('Default: the configured `timezone`'),
  window_minutes: z
    .number()
    .positive()
    .max(366 * 24 * 60)
    .optional()
    .describe(
      'How long the jobs of each run may work. Without it, a run retries the jobs that are dead when it starts, and lets them finish',
    ),
  max_concurrent: z.int().positive().optional().describe('How many of the schedule’s jobs may be in progress at once'),
  retry: retrySchema.optional(),
  submit: batchInputSchema.optional(),
});

export const scheduleInputSchema = fields.refine(
  ({ retry, submit }) => !retry !== !submit,
  'Give one of `retry` and `submit`',
);
export type ScheduleSpec = z.infer<typeof fields> & { timezone: string };

export const windowMsOf = ({ window_minutes }: ScheduleSpec): number | undefined =>
  window_minutes && Math.ceil(window_minutes * 60_000);

const time = z.iso.datetime();

const scheduleSchema = fields.extend({
  name: z.string(),
  timezone: z.string(),
  next_run_at: time,
  open: z.boolean().describe('Whether a window is open now'),
  waiting: z.int().describe('Jobs that wait for the next window'),
  last_run: z
    .object({
      at: time,
      closes_at: time.nullable(),
      batch_id: z.string().nullable().describe('The batch that the run submitted'),
      retried: z.int(),
      resumed: z.int().describe('Jobs that an earlier run started, and that this one continues'),
      succeeded: z.int().describe('The schedule’s jobs that have succeeded since the run started'),
      dead: z.int(),
      error: z.string().nullable(),
    })
    .nullable(),
  missed_at: time.nullable().describe('The last run whose whole window passed while no daemon was running'),
});
export type Schedule = z.infer<typeof scheduleSchema>;

export const describedScheduleSchema = scheduleSchema.extend({
  cron_description: z.string().describe('`cron` in plain words. Its times are in `timezone`'),
  excluded_reasons: z
    .array(z.enum(REASONS))
    .describe('The reasons whose dead jobs `retry` leaves out. Empty for `submit`'),
});
export type DescribedSchedule = z.infer<typeof describedScheduleSchema>;

export function withDescription(schedule: Schedule): DescribedSchedule {
  const { cron, retry } = schedule;
  const excluded_reasons = retry ? REASONS.filter((reason) => !isSelectedBySchedule(retry, reason)) : [];
  return { ...schedule, cron_description: describeCron(cron), excluded_reasons };
}
