import type { Logger } from 'pino';
import type { AgentProfile } from '../config/schema.ts';
import type { Redact } from '../config/secrets.ts';
import type { Caller } from '../gate/caller.ts';
import type { Gate } from '../gate/gate.ts';
import type { Gateway } from '../gate/gateway/gateway.ts';
import type { JobSpec } from '../jobs/submission.ts';
import type { Checkpoint, Journal } from '../store/jobs/journal.ts';
import type { Children } from './children.ts';
import type { LazyWorkspace } from './lazy-workspace.ts';
import type { PromptContext } from './prompt-context.ts';
import type { Stopwatch } from './stopwatch.ts';

/** All that an agent has for one attempt. */
export interface RunnerContext {
  spec: JobSpec;
  profile: AgentProfile;
  journal: Omit<Journal, 'save'>;
  save: (checkpoint: Checkpoint) => Promise<void>;
  promptContext: PromptContext;
  lazyWorkspace: LazyWorkspace;
  stopwatch: Stopwatch;
  children: Children;
  gate: Gate;
  gateway: Gateway;
  caller: Caller;
  /** Aborted when its commands must end. */
  signal: AbortSignal;
  redact: Redact;
  /** Adds the job's id to each line. */
  log: Logger;
}

/** An agent at its job's last checkpoint. */
export interface Agent {
  /** Its next step is a model call, and it uses a workspace. If false, a workspace is opened only when a step needs one. */
  needsSetup: boolean;
  /** Gives the agent `journal.note`, runs it, and returns its final text. Any other ending throws `AttemptEnded`. */
  run(): Promise<string>;
}

/** Loads one kind of agent. Setup, checks and landing are the same for every runner: see workers/pipeline.ts. */
export type Runner = (context: RunnerContext) => Promise<Agent>;
