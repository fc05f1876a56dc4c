import { z } from 'zod';
import type { Task, Tool } from './tool.ts';

const paths = z.array(z.string());

const input = z.object({
  prompt: z.string().regex(/\S/).describe('The whole task: the subagent sees nothing of this conversation'),
  agent: z.string().optional(),
  scope: z
    .union([paths, z.object({ write: paths.optional(), read: paths.optional() })])
    .optional()
    .describe('The files, folders or globs that it may change. Default: all that you may'),
});

/**
 * Only records the request. builtin/tool-turn.ts starts the child and fills in its result, because that needs a
 * checkpoint.
 */
export const task: Tool<Task> = {
  name: 'task',
  description:
    'Hand work to a subagent and get its final answer. It starts from your files, and its changes are merged into ' +
    'them. Several calls in one reply run at once, unless their scopes overlap.',
  input,
  writes: false,
  run: async (request) => ({ content: 'Waiting for the subagent.', task: request }),
};
