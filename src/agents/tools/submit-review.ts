import { z } from 'zod';
import { shorten } from '../../jobs/text.ts';
import type { Tool } from './tool.ts';

const MAX_REASON_LENGTH = 8000;

const input = z.object({ approved: z.boolean(), reason: z.string().trim().min(1) });

export const submitReview: Tool<z.infer<typeof input>> = {
  name: 'submit_review',
  description: 'End the review with your verdict. If you reject the work, say exactly what the author must fix.',
  input,
  writes: false,
  async run({ approved, reason }) {
    return { content: 'Recorded.', answer: { text: shorten(reason, MAX_REASON_LENGTH), data: { approved } } };
  },
};
