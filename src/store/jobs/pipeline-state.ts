import type { Answer } from '../../jobs/answer.ts';
import type { Flag } from '../../jobs/flags.ts';
import type { Reason } from '../../jobs/states.ts';
import type { Assignment } from '../../jobs/sync.ts';
import { type JobRecord, jsonIn, numberIn } from '../records.ts';

/** An answer that can be checked, and can land, without a call to the agent. */
export interface Candidate {
  answer: Answer;
  by_transform?: true;
  /** The note that the agent got when a check rejected this answer. */
  rejection?: string;
  /** The flags that the work had when it was rejected. */
  flags?: Flag[];
}

/** How far a review has come. */
export interface ReviewState {
  /** A digest of what is being reviewed, and by which model. */
  digest: string;
  /** The number of parts of the diff that are approved. */
  approved_parts: number;
  /** The position in the transcript at which the next part's conversation starts. */
  starts_at: number;
}

/** What the steps around the agent have saved. Each key is a field of the job's hash, and holds JSON. */
export interface PipelineState {
  /** True from the retry of a dead job until its saved files have been brought up to date. */
  is_just_retried?: boolean;
  is_transformed?: true;
  /** Set if a sync has sent the job back. Its work then lands in the sync's merge commit. */
  assignment?: Assignment;
  candidate?: Candidate;
  /** The id of the snapshot that passed `verify`, so that a wait during the review does not run it again. */
  verified?: string;
  /** What `verify` printed for that snapshot. */
  verify_output?: string;
  review?: ReviewState;
  /** The files that the agent wrote, and that git ignores. */
  ignored_writes?: string[];
  /** The failures that spent no attempt, and so are not in `errors`: reminders, and a transform's rejected work. */
  early_failures?: Reason[];
  /** The `message` of each retry since the job last had a new start. */
  retry_messages?: string[];
}

export const addEarlyFailure = ({ early_failures = [] }: PipelineState, reason: Reason): PipelineChanges => ({
  early_failures: [...early_failures, reason],
});

/** Null removes a field. */
export type PipelineChanges = { [Name in keyof PipelineState]?: PipelineState[Name] | null };

export const pipelineStateIn = (record: JobRecord): PipelineState => ({
  // A job that was retried before this field existed has had no turn since its retry.
  is_just_retried:
    jsonIn(record, 'is_just_retried') ??
    (numberIn(record, 'spent_turns') > 0 && record.turns === record.spent_turns && !record.escalations),
  is_transformed: jsonIn(record, 'is_transformed'),
  assignment: jsonIn(record, 'assignment'),
  candidate: jsonIn(record, 'candidate'),
  verified: jsonIn(record, 'verified'),
  verify_output: jsonIn(record, 'verify_output'),
  review: jsonIn(record, 'review'),
  ignored_writes: jsonIn(record, 'ignored_writes'),
  early_failures: jsonIn(record, 'early_failures'),
  retry_messages: jsonIn(record, 'retry_messages'),
});

/** Encodes changes for lua/jobs/checkpoint.lua, where false removes a field. */
export const pipelineFields = (changes: PipelineChanges): Record<string, string | false> =>
  Object.fromEntries(Object.entries(changes).map(([name, value]) => [name, value !== null && JSON.stringify(value)]));
