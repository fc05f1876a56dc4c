import type { z } from 'zod';
import type { Progress } from '../../jobs/progress.ts';
import type { Scope } from '../../jobs/scope/scope.ts';
import type { Shell } from '../../sandbox/types.ts';

export interface ToolContext {
  /** Opens the workspace if it is not yet open. A job that never touches a file never pays for a folder. */
  openWorkspace(): Promise<{ root: string; shell: Shell }>;
  signal: AbortSignal;
}

export interface Task {
  prompt: string;
  agent?: string;
  scope?: Scope;
}

export interface ToolOutput {
  /** For the model. A tool's failure is data too. */
  content: string;
  isError?: boolean;
  progress?: Progress;
  /** The agent's reason for ending the job unfinished. */
  gaveUp?: string;
  /** Work for a subagent, whose answer is to take the place of `content`, and that subagent once it is chosen to run. */
  task?: Task;
  childId?: string;
}

export interface Tool<Input = unknown> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  /** Whether it can change files, so that a snapshot must follow it. */
  writes: boolean;
  run(input: Input, context: ToolContext): Promise<ToolOutput>;
}
