import { z } from 'zod';
import type { Tool } from './tool.ts';

const DEFAULT_TIMEOUT_SECONDS = 120;
const MAX_TIMEOUT_SECONDS = 1800;

const input = z.object({ command: z.string().min(1), timeout_seconds: z.number().positive().optional() });

export const bash: Tool<z.infer<typeof input>> = {
  name: 'bash',
  description:
    'Run a command in a new shell at the workspace root, with no stdin. Background processes end with it. ' +
    `Timeout: ${DEFAULT_TIMEOUT_SECONDS} s by default, ${MAX_TIMEOUT_SECONDS} at most.`,
  input,
  writes: true,
  async run({ command, timeout_seconds: requested = DEFAULT_TIMEOUT_SECONDS }, context) {
    const seconds = Math.min(requested, MAX_TIMEOUT_SECONDS);
    const { shell } = await context.openWorkspace();
    const { exitCode, timedOut, output } = await shell.run(command, {
      timeoutMs: seconds * 1000,
      signal: context.signal,
    });
    const hint = seconds < MAX_TIMEOUT_SECONDS ? 'Raise timeout_seconds if it needs longer.' : 'Split the work.';
    const status = timedOut ? `[Timed out after ${seconds} s. ${hint}]` : `[Exit code ${exitCode}]`;
    const gap = output === '' || output.endsWith('\n') ? '' : '\n';
    return { content: output + gap + status, isError: exitCode !== 0 };
  },
};
