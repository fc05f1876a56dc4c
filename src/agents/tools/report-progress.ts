import { type Progress, progressSchema } from '../../jobs/progress.ts';
import { shorten } from '../../jobs/text.ts';
import type { Tool } from './tool.ts';

/** These limits keep the report small, because it is stored in the job's record and returned in every job list. */
const MAX_STEPS = 20;
const MAX_STEP_LENGTH = 200;
const MAX_NOTE_LENGTH = 500;

export const reportProgress: Tool<Progress> = {
  name: 'report_progress',
  description: 'Tell the user where a long task stands.',
  input: progressSchema,
  writes: false,
  async run({ completed_steps: steps, next_action: next, blocker }) {
    const progress: Progress = {
      completed_steps: steps.slice(-MAX_STEPS).map((step) => shorten(step, MAX_STEP_LENGTH)),
      next_action: shorten(next, MAX_NOTE_LENGTH),
      ...(blocker && { blocker: shorten(blocker, MAX_NOTE_LENGTH) }),
    };
    return { content: 'Noted.', progress };
  },
};
