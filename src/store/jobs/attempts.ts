import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JobResult } from '../../jobs/job.ts';
import { escalated } from '../../jobs/model-choice.ts';
import type { Outcome } from '../../jobs/outcome.ts';
import type { PhaseTimes } from '../../jobs/report.ts';
import { tagsOf } from '../../jobs/result-counts.ts';
import { addRework } from '../../jobs/rework.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import { nextStateAfter, type RetryState, type Transition } from '../../jobs/transition.ts';
import type { StoreContext } from '../context.ts';
import { STORED_JOB_FIELDS } from '../keys.ts';
import { readRecord } from '../pages.ts';
import { type JobRecord, jsonIn, numberIn, specOf } from '../records.ts';
import type { Jobs } from './jobs.ts';
import { Journal } from './journal.ts';
import { pipelineStateIn } from './pipeline-state.ts';
import type { FencedJobId } from './queue.ts';
import type { QueueChanges } from './queue-changes.ts';

/** A job that a worker has claimed. */
export interface Attempt extends FencedJobId {
  batchId: string | undefined;
  /** The job, on the model that `escalate` has moved it to. */
  spec: JobSpec;
  /** The job as it is stored, before any escalation. */
  baseSpec: JobSpec;
  /** If true, the attempt runs its batch's `final_verify` and no agent. */
  isFinalVerify: boolean;
  /** Counts the job's ancestors. */
  depth: number;
  /** Counts how often the job has been sent back after landing. */
  round: number;
  /** Lists what the job already has on the branch, if this attempt is a rework. */
  alreadyLanded: { commits: string[]; result: JobResult } | undefined;
  hasWaitedForRepository: boolean;
  retryState: RetryState;
  journal: Journal;
}

export interface Attempts {
  /** Starts an attempt. Returns undefined if the queue entry is out of date or the job must wait again. */
  claim(claim: FencedJobId, worker: { id: string; leaseMs: number }): Promise<Attempt | undefined>;
  /** Ends an attempt. Returns the job's transition, or undefined if the attempt no longer owned the job. */
  finish(attempt: Attempt, outcome: Outcome, times?: PhaseTimes): Promise<Transition | undefined>;
  /** Ends the attempt of a dead worker, if that attempt still owns the job. */
  rescue(claim: FencedJobId): Promise<Transition | undefined>;
}

/** BullMQ's locks also expire while Redis is down. Their owner gets this long to reconnect and save what it holds. */
const STALL_GRACE_MS = 1000;

const retryStateOf = (record: JobRecord, spec: JobSpec): RetryState => ({
  failed_attempts: numberIn(record, 'failed_attempts'),
  crashes: numberIn(record, 'crashes'),
  isLandingRecorded: record.committed !== undefined,
  max_attempts: spec.max_attempts,
  backoff_seconds: spec.backoff_seconds,
  canEscalate: numberIn(record, 'escalations') < (spec.escalate?.length ?? 0),
});

const escalationNote = (failure: string): string =>
  `Another agent began this task, and the files are as it left them. Its attempt ended like this:\n\n${failure}`;

export function createAttempts(context: StoreContext, jobs: Jobs): Attempts {
  const { run, change, followUp } = context;

  async function apply(
    { id, fence }: FencedJobId,
    next: Transition,
    times?: PhaseTimes,
    { commits = [], feedback }: { commits?: string[]; feedback?: string } = {},
  ): Promise<Transition | undefined> {
    const { state, wait, spends, result } = next;
    const error = next.error && { ...next.error, message: next.error.message.toWellFormed() };
    const { applied } = await change<{ applied: boolean }>('jobs/finish', {
      id,
      fence,
      state,
      spends,
      error,
      times,
      escalation_note: next.escalates && error && escalationNote(feedback ?? error.message),
      wait: wait && { on: wait.on, for_ms: wait.forMs, detail: wait.detail?.toWellFormed(), queues: wait.waitQueues },
      result: result && JSON.stringify(result),
      tags: result && tagsOf(result),
      commits: commits.length > 0 ? JSON.stringify(commits) : undefined,
      event: state === 'queued' && error ? 'job.retrying' : undefined,
      data: JSON.stringify({ waiting_on: wait?.on, ...error, commit: result?.commit }),
    });
    return applied ? next : undefined;
  }

  /** Reads the record again first, because a landing may have been proposed or dropped since the claim. */
  async function applyToCurrent(
    claim: FencedJobId,
    outcome: Exclude<Outcome, { kind: 'revoked' }>,
    times?: PhaseTimes,
  ): Promise<Transition | undefined> {
    const record = await readRecord<JobRecord>(run, claim.id);
    if (!record) return undefined;
    const next = nextStateAfter(retryStateOf(record, specOf(record)), outcome, Math.random());
    return apply(claim, next, times, { feedback: pipelineStateIn(record).candidate?.rejection });
  }

  const rescue = (claim: FencedJobId): Promise<Transition | undefined> => applyToCurrent(claim, { kind: 'crashed' });

  return {
    async claim(claim, worker) {
      const args = { worker: worker.id, lease: worker.leaseMs, token: randomUUID(), ...claim };
      const { record, stalled, ...rest } = await run<QueueChanges & { record?: JobRecord; stalled?: true }>(
        'jobs/claim',
        args,
      );
      // The follow-up dispatches the batch's next job, and this job need not wait for that.
      void followUp(rest);
      if (stalled) await sleep(STALL_GRACE_MS).then(() => rescue(claim));
      if (!record) return undefined;
      const baseSpec = specOf(record);
      const spec = escalated(baseSpec, numberIn(record, 'escalations'));
      const journal = new Journal(context, jobs, claim, record);
      const commits = jsonIn<string[]>(record, 'commits');
      return {
        id: claim.id,
        fence: claim.fence,
        batchId: record.batch_id,
        spec,
        baseSpec,
        isFinalVerify: record[STORED_JOB_FIELDS.is_final_verify] !== undefined,
        depth: numberIn(record, 'depth'),
        round: numberIn(record, 'round'),
        alreadyLanded: commits && {
          commits,
          result: jsonIn(record, 'result') ?? { text: '', commit: commits.at(-1) ?? null, files: [] },
        },
        hasWaitedForRepository: record.ms_repository !== undefined,
        retryState: retryStateOf(record, spec),
        journal,
      };
    },

    async finish(attempt, outcome, times) {
      if (outcome.kind === 'revoked') return undefined;
      if (outcome.kind === 'failed') return applyToCurrent(attempt, outcome, times);
      if (outcome.kind !== 'done')
        return apply(attempt, nextStateAfter(attempt.retryState, outcome, Math.random()), times);

      const { alreadyLanded } = attempt;
      const { commit } = outcome.result;
      const commits = [...(alreadyLanded?.commits ?? []), ...(commit ? [commit] : [])];
      const result = alreadyLanded ? addRework(alreadyLanded.result, outcome.result) : outcome.result;
      return apply(attempt, nextStateAfter(attempt.retryState, { kind: 'done', result }, Math.random()), times, {
        commits,
      });
    },

    rescue,
  };
}
