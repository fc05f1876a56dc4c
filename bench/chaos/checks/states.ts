import type { Batch, Job } from '../../../src/jobs/job.ts';
import { JOB_STATES, type Reason } from '../../../src/jobs/states.ts';
import { MAX_CRASHES } from '../../../src/jobs/transition.ts';
import type { Event, Evidence } from '../evidence.ts';
import { FAILING_ROLES, taskOf } from '../model.ts';
import { isExpectedFailure } from '../user.ts';
import { type Check, groupBy, sum, violationsOf } from './finding.ts';
import { outagesOf } from './outages.ts';

/** How many times the gate tries a call before it fails the attempt. */
const TRIES = 5;
/** How long after a disk is freed a worker that was frozen may still report it as full. */
const DISK_ERROR_LAG_MS = 15_000;

const tally = (names: string[]): string =>
  [...groupBy(names, (name) => name)].map(([name, all]) => `${all.length} ${name}`).join(', ') || 'none';

function wasCancelled(job: Job, evidence: Evidence): boolean {
  const isAbove = ({ id, batch_id, key }: Job): boolean =>
    id === job.parent_id || (batch_id === job.batch_id && (job.depends_on ?? []).includes(key ?? ''));
  return (
    evidence.cancels.some(({ jobId, isGranted }) => jobId === job.id && isGranted) ||
    evidence.jobs.some((other) => isAbove(other) && wasCancelled(other, evidence))
  );
}

/** A child cannot be retried, so one that a fault killed stays dead. `checkFailedAttempts` checks the cause. */
function hasExpectedState(job: Job, evidence: Evidence): boolean {
  const script = evidence.scripts[taskOf(job)];
  if (job.parent_id)
    return job.state === 'cancelled' ? wasCancelled(job, evidence) : ['succeeded', 'dead'].includes(job.state);
  if (wasCancelled(job, evidence)) return job.state === 'cancelled';
  if (!script || !FAILING_ROLES.includes(script.role)) return job.state === 'succeeded';
  return job.state === 'dead' && job.last_error !== null && isExpectedFailure(script, job.last_error);
}

export const checkNoJobLost: Check = (evidence) => {
  const { accepted, batches, jobs } = evidence;
  const sizeOf = (id: string): number => jobs.filter(({ batch_id, parent_id }) => batch_id === id && !parent_id).length;
  const children = jobs.filter(({ parent_id }) => parent_id).length;
  return {
    summary: `${sum(accepted.map(({ size }) => size))} jobs in ${accepted.length} batches, and ${children} children: ${tally(jobs.map(({ state }) => state))}`,
    violations: violationsOf(
      ...accepted.map(
        ({ id, size }) => sizeOf(id) !== size && `${id} was accepted with ${size} jobs, and has ${sizeOf(id)}`,
      ),
      ...batches.map(({ id }) => !accepted.some((batch) => batch.id === id) && `${id} exists, but was never accepted`),
      ...[...groupBy(jobs, taskOf)].map(([task, all]) => all.length > 1 && `${task} became ${all.length} jobs`),
      ...jobs.map(
        (job) =>
          !hasExpectedState(job, evidence) &&
          `${job.id} (${taskOf(job)}) is ${job.state}: ${job.waiting_on ?? job.last_error?.message ?? ''}`,
      ),
    ),
  };
};

/** Whether something other than a wait, a shutdown or a worker's death accounts for a failure. */
function hasValidCause({ at, jobId, data }: Event, { jobs, scripts, calls, faults }: Evidence): boolean {
  const task = taskOf(jobs.find(({ id }) => id === jobId) ?? { prompt: '' });
  const own = calls.filter((call) => call.task === task && call.startedAt <= at);
  const { reason, message = '' } = data;
  if (isExpectedFailure(scripts[task], { reason: reason as Reason, message })) return true;
  if (reason === 'provider_error')
    return own.filter(({ fault }) => ['cut', 'hang', 'silent'].some((name) => name === fault)).length >= TRIES;
  if (reason === 'crash_loop') {
    const since = Date.parse(jobs.find(({ id }) => id === jobId)?.started_at ?? '');
    const workers = new Set(faults.map(({ target }) => target).filter((target) => target.startsWith('worker')));
    return (
      [...workers].flatMap((worker) => outagesOf(worker, faults)).filter(({ from, to }) => to >= since && from <= at)
        .length >= MAX_CRASHES
    );
  }
  return (
    /ENOSPC|No space left|Out of diskspace|unable to write/i.test(message) &&
    faults.some(({ kind, from, to }) => kind === 'fill a disk' && from <= at && at <= to + DISK_ERROR_LAG_MS)
  );
}

export const checkFailedAttempts: Check = (evidence) => {
  const failures = evidence.events.filter(({ type }) => type === 'job.retrying' || type === 'job.dead');
  const byJob = groupBy(failures, ({ jobId }) => jobId);
  return {
    summary: `failed attempts: ${tally(failures.map(({ data }) => data.reason ?? ''))}`,
    violations: violationsOf(
      ...failures.map(
        (event) =>
          !hasValidCause(event, evidence) &&
          `${event.jobId} spent an attempt on ${event.data.reason}: ${event.data.message}`,
      ),
      ...evidence.jobs.map(
        ({ id, failed_attempts }) =>
          failed_attempts > (byJob.get(id)?.length ?? 0) && `${id} counts ${failed_attempts} failed attempts`,
      ),
    ),
  };
};

function expectedState({ counts }: Batch): Batch['state'] {
  if (counts.dead > 0) return 'incomplete';
  return counts.succeeded > 0 ? 'succeeded' : 'cancelled';
}

export const checkStatus: Check = ({ jobs, batches, waits, cancels, calls, events }) => {
  const answered = groupBy(
    calls.filter(({ outcome }) => outcome === 'served'),
    ({ task = '' }) => task,
  );
  const successes = groupBy(
    events.filter(({ type }) => type === 'job.succeeded'),
    ({ jobId }) => jobId,
  );
  const ofJobs = jobs.flatMap((job) => {
    const turns = new Set(answered.get(taskOf(job))?.map(({ turn }) => turn)).size;
    const [times, isSuccess] = [successes.get(job.id)?.length ?? 0, job.state === 'succeeded'];
    return violationsOf(
      (isSuccess ? job.turns !== turns : job.turns > turns) &&
        `${job.id} counts ${job.turns} turns, and was given ${turns}`,
      times !== Number(isSuccess) && `${job.id} is ${job.state}, and succeeded ${times} times`,
      cancels.some(({ jobId, isGranted }) => jobId === job.id && !isGranted && !isSuccess) &&
        `${job.id} was too late to cancel, and is ${job.state}`,
    );
  });
  const ofBatches = batches.flatMap((batch) => {
    const own = jobs.filter(({ batch_id, parent_id }) => batch_id === batch.id && !parent_id);
    return violationsOf(
      JOB_STATES.some((state) => batch.counts[state] !== own.filter((job) => job.state === state).length) &&
        `${batch.id} miscounts its jobs`,
      batch.state !== expectedState(batch) && `${batch.id} is ${batch.state}, with ${JSON.stringify(batch.counts)}`,
    );
  });
  return {
    summary: `${waits.length} samples of queued jobs, which waited on ${[...new Set(waits.map(({ waiting_on }) => waiting_on))].join(', ')}`,
    violations: violationsOf(
      ...ofJobs,
      ...ofBatches,
      ...waits.map(({ id, waiting_on }) => !waiting_on && `${id} did not say what it waited on`),
    ),
  };
};
