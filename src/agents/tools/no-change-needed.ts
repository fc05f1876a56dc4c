import { z } from 'zod';
import type { Tool } from './tool.ts';

const input = z.object({ reason: z.string().trim().min(1) });

export const noChangeNeeded: Tool<z.infer<typeof input>> = {
  name: 'no_change_needed',
  description: 'End the task with no change, when you have checked that the files are right as they are. Say why.',
  input,
  writes: false,
  async run({ reason }) {
    return { content: 'Recorded.', answer: { text: reason, no_change_needed: true } };
  },
};
