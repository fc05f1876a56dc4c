import type { Route } from '../../jobs/routes.ts';
import type { BatchInput, BatchPatch, BatchSpec, JobSpec } from '../../jobs/submission.ts';
import { initialFields, type NewJob, runAtField, specFields } from './new-jobs.ts';

/** Gives a job new fields. With `checkpoint` it keeps its conversation and files, and with `files` only its files. */
export interface FieldChange {
  spec: JobSpec;
  from: 'checkpoint' | 'files';
  /** Replaces `from` if the job is waiting for its next attempt after a failure. */
  fromIfFailed: 'checkpoint' | 'files';
  fromIfDead: 'checkpoint' | 'files' | 'scratch';
  /** Tells the agent what has changed, if it keeps its conversation. */
  note: string | undefined;
  resetsEscalations: boolean;
}

/** Changes an existing job. Only `key` and `filePosition` apply to a job that is running or has landed by then. */
export interface JobEdit {
  id: string;
  key?: string;
  filePosition?: number;
  change?: FieldChange;
  /** Gives the job its place in the new order, with this stage and these dependencies. */
  place?: Pick<JobSpec, 'stage' | 'depends_on'> & { old_depends_on: string[] | undefined };
}

/** `position` is the job's position in the request. `remove` is a job's id. */
export type UpdateStep =
  { add: NewJob; position: number; filePosition?: number } | { edit: JobEdit } | { remove: string };

export interface BatchUpdate {
  input: BatchInput;
  spec: BatchSpec;
  /** Holds the limits that change. */
  limits: Omit<BatchPatch, 'paused'>;
  routes: Route[];
  /** These are in the order in which the jobs are to run, so a job's dependencies come before it. */
  steps: UpdateStep[];
  /** Counts the jobs in the request. */
  size: number;
  /** Counts the jobs that differ from the request, and have no step because they can no longer change. */
  kept: number;
  /** Whether the batch already matches the request as far as it can. */
  isRepeat: boolean;
  /** Is the length of the longest chain of jobs, if the batch has a canary. */
  chainLength: number | undefined;
  /** Is null if `final_verify` is removed, and undefined if it is unchanged. */
  finalVerifyJob: JobSpec | null | undefined;
}

/** Returns the jobs whose specs the steps carry. */
export const jobsIn = (steps: UpdateStep[]): NewJob[] =>
  steps.flatMap((step) => {
    if ('add' in step) return step.add;
    return 'edit' in step && step.edit.change ? { id: step.edit.id, spec: step.edit.change.spec } : [];
  });

/** Encodes steps for lua/lib/scheduling/batch-updates.lua. The positions from `first` on are reserved for them. */
export function* encodeSteps(batchId: string, steps: UpdateStep[], first: number): Generator<string> {
  for (const [index, step] of steps.entries()) {
    const order = first + index;
    if ('add' in step) {
      const { key, stage = 0, depends_on } = step.add.spec;
      const numbers = { seq: first + step.position, order, file_position: step.filePosition };
      yield `{"add":${initialFields(step.add, { batch_id: batchId, key, stage, depends_on, ...numbers })}}`;
    } else {
      yield JSON.stringify('edit' in step ? { edit: encodeEdit(step.edit, order) } : step);
    }
  }
}

const encodeEdit = ({ id, key, filePosition, change, place }: JobEdit, order: number): object => ({
  id,
  key,
  file_position: filePosition,
  place: place && { ...place, stage: place.stage ?? 0, order },
  fields: change && { ...specFields(change.spec), ...runAtField(change.spec) },
  from: change?.from,
  from_if_failed: change?.fromIfFailed,
  from_if_dead: change?.fromIfDead,
  note: change?.note?.toWellFormed(),
  resets_escalations: change?.resetsEscalations,
});
