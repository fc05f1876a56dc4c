import { z } from 'zod';
import { shorten } from '../../jobs/text.ts';
import type { Tool } from './tool.ts';

const MAX_REASON_LENGTH = 2000;

const input = z.object({ reason: z.string().trim().min(1) });

export const giveUp: Tool<z.infer<typeof input>> = {
  name: 'give_up',
  description: 'End the task unfinished, when it cannot be done. Say what is in the way.',
  input,
  writes: false,
  async run({ reason }) {
    return { content: 'Stopped.', gaveUp: shorten(reason, MAX_REASON_LENGTH) };
  },
};
