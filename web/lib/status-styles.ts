import { stateOf } from '../../src/client/summaries.ts';
import type { Batch, Job, TimelineStatus } from '../api/types.ts';

/** The names of the colours in styles/tokens.css. */
export type Tone = 'blue' | 'green' | 'red' | 'amber' | 'pink' | 'violet' | 'teal' | 'brown' | 'slate' | 'grey';

export type Status = TimelineStatus | Job['state'] | Batch['state'] | 'verifying';

/** One colour and one name for each state and wait, wherever it is shown. */
export const STATUS_STYLES: Record<Status, { tone: Tone; name: string }> = {
  queued: { tone: 'grey', name: 'Queued' },
  running: { tone: 'blue', name: 'Running' },
  verifying: { tone: 'blue', name: 'Verifying' },
  succeeded: { tone: 'green', name: 'Succeeded' },
  dead: { tone: 'red', name: 'Dead' },
  incomplete: { tone: 'red', name: 'Incomplete' },
  cancelled: { tone: 'slate', name: 'Cancelled' },
  skipped: { tone: 'slate', name: 'Skipped' },
  slot: { tone: 'grey', name: 'Needs a slot' },
  dependency: { tone: 'violet', name: 'Dependency' },
  stage: { tone: 'violet', name: 'Earlier stage' },
  children: { tone: 'violet', name: 'Subagents' },
  scope: { tone: 'teal', name: 'Scope or lock' },
  rate_limit: { tone: 'amber', name: 'Rate limit' },
  quota: { tone: 'pink', name: 'Quota' },
  provider: { tone: 'pink', name: 'Provider' },
  repository: { tone: 'pink', name: 'Repository' },
  budget: { tone: 'pink', name: 'Budget' },
  backoff: { tone: 'brown', name: 'Backoff' },
  schedule: { tone: 'slate', name: 'Scheduled' },
  paused: { tone: 'slate', name: 'Paused' },
  unknown: { tone: 'slate', name: 'Not kept' },
};

export const batchStatus = (batch: Batch) => stateOf(batch) as Status;
