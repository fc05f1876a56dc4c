import type { Logger } from 'pino';
import type { AgentProfile } from '../config/schema.ts';
import type { Redact } from '../config/secrets.ts';
import type { Caller } from '../gate/caller.ts';
import type { Gate } from '../gate/gate.ts';
import type { Gateway } from '../gate/gateway/gateway.ts';
import type { Answer } from '../jobs/answer.ts';
import type { JobSpec } from '../jobs/submission.ts';
import type { Attempt } from '../store/jobs/attempts.ts';
import type { Checkpoint, Journal } from '../store/jobs/journal.ts';
import type { Children } from './children.ts';
import type { LazyWorkspace } from './lazy-workspace.ts';
import type { PromptContext } from './prompt-context.ts';
import type { Stopwatch } from './stopwatch.ts';

/** Everything that a runner is given for one attempt. */
export interface RunnerContext {
  /** The job, on the model that this attempt uses. */
  spec: JobSpec;
  /** The job before any escalation. Its reviewer's model comes from here, so every author meets the same reviewer. */
  baseSpec: JobSpec;
  /** Whether the job has landed work already, and was sent back to correct it. */
  isRework: boolean;
  /** The work that a rework corrects. */
  alreadyLanded: Attempt['alreadyLanded'];
  profile: AgentProfile;
  journal: Omit<Journal, 'save' | 'compress' | 'snapshot' | 'inherited' | 'workedMs'>;
  save: (checkpoint: Checkpoint) => Promise<void>;
  promptContext: PromptContext;
  /** The prompt of another conversation within the attempt, such as the reviewer's. */
  promptContextOf: (spec: JobSpec) => PromptContext;
  lazyWorkspace: LazyWorkspace;
  stopwatch: Stopwatch;
  children: Children;
  gate: Gate;
  gateway: Gateway;
  caller: Caller;
  /** Aborted when the attempt's commands must stop. */
  signal: AbortSignal;
  redact: Redact;
  /** Adds the job's id to each line. */
  log: Logger;
}

/** An agent, loaded from its job's last checkpoint. */
export interface Agent {
  /**
   * True if the next step is a model call and the agent uses a workspace. If false, the workspace is opened on first
   * use.
   */
  needsSetup: boolean;
  /** Delivers `journal.note`, runs the agent, and returns its answer. Any other outcome throws `AttemptEnded`. */
  run(): Promise<Answer>;
}

/** Loads one kind of agent. Setup, checks and landing are the same for every runner: see workers/pipeline.ts. */
export type Runner = (context: RunnerContext) => Promise<Agent>;
