import type { z } from 'zod';
import type { Answer } from '../../jobs/answer.ts';
import type { Progress } from '../../jobs/progress.ts';
import type { Scope } from '../../jobs/scope/scope.ts';
import type { Shell } from '../../sandbox/types.ts';
import type { WorkspaceRoots } from './paths.ts';

export interface ToolContext {
  /** Opens the workspace on first use, so that a job that touches no file needs no folder. */
  openWorkspace(): Promise<WorkspaceRoots & { shell: Shell }>;
  signal: AbortSignal;
}

export interface Task {
  prompt: string;
  agent?: string;
  scope?: Scope;
}

/** Stored in `delegation` while subagents run, so its keys are fixed. */
export interface ToolOutput {
  /** The result that the model reads, which may be an error message. */
  content: string;
  isError?: boolean;
  progress?: Progress;
  /** Ends the run with this answer. */
  answer?: Answer;
  /** The agent's reason for ending the job unfinished. */
  gaveUp?: string;
  /** A request for a subagent, whose result will replace `content`. */
  task?: Task;
  /** The job id of that subagent, once it is assigned. */
  childId?: string;
}

export interface Tool<Input = unknown> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  /** A JSON Schema to offer in place of `input`. The tool then gets its arguments unchanged, and validates them. */
  parameters?: Record<string, unknown>;
  /** Whether the tool can change files, so that its turn needs a snapshot. */
  writes: boolean;
  run(input: Input, context: ToolContext): Promise<ToolOutput>;
}
