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
}

/**
 * Takes an agent on from the job's last checkpoint, passes it `journal.note`, and returns its final text. Every other
 * ending is an `AttemptOver`. Verifying and landing are the worker's, and the same for every runner.
 */
export type Runner = (context: RunnerContext) => Promise<string>;
