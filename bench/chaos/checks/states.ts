import type { Batch, Job } from '../../../src/jobs/job.ts';
import { JOB_STATES, type Reason } from '../../../src/jobs/states.ts';
import { MAX_CRASHES } from '../../../src/jobs/transition.ts';
import type { Event, Evidence } from '../evidence.ts';
import { taskOf } from '../model.ts';
import { isMeantToDie } from '../user.ts';
import { broken, type Check, groupBy, sum } from './finding.ts';
import { silencesOf } from './silences.ts';

/** The gate tries a call this often before it fails the attempt. */
const TRIES = 5;
/** How long after a disk has room again its failure may still be reported, by a worker that was frozen meanwhile. */
const AFTERMATH_MS = 15_000;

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

/** A child cannot be retried, so one that a fault has killed stays dead. `attemptsEarned` judges that death. */
function endsAsItShould(job: Job, evidence: Evidence): boolean {
  const part = evidence.parts[taskOf(job)];
  if (job.parent_id)
    return job.state === 'cancelled' ? wasCancelled(job, evidence) : ['succeeded', 'dead'].includes(job.state);
  if (wasCancelled(job, evidence)) return job.state === 'cancelled';
  if (part?.role !== 'endless' && part?.role !== 'unverifiable') return job.state === 'succeeded';
  return job.state === 'dead' && job.last_error !== null && isMeantToDie(part, job.last_error);
}

export const nothingLost: Check = (evidence) => {
  const { accepted, batches, jobs } = evidence;
  const sizeOf = (id: string): number => jobs.filter(({ batch_id, parent_id }) => batch_id === id && !parent_id).length;
  const children = jobs.filter(({ parent_id }) => parent_id).length;
  return {
    figure: `${sum(accepted.map(({ size }) => size))} jobs in ${accepted.length} batches, and ${children} children: ${tally(jobs.map(({ state }) => state))}`,
    breaches: broken(
      ...accepted.map(
        ({ id, size }) => sizeOf(id) !== size && `${id} was accepted with ${size} jobs, and has ${sizeOf(id)}`,
      ),
      ...batches.map(
        ({ id }) => !accepted.some((batch) => batch.id === id) && `${id} is there, and was never accepted`,
      ),
      ...[...groupBy(jobs, taskOf)].map(([task, all]) => all.length > 1 && `${task} became ${all.length} jobs`),
      ...jobs.map(
        (job) =>
          !endsAsItShould(job, evidence) &&
          `${job.id} (${taskOf(job)}) is ${job.state}: ${job.waiting_on ?? job.last_error?.message ?? ''}`,
      ),
    ),
  };
};

/** Whether something other than a wait, a shutdown or a worker's death accounts for a failure. */
function isEarned({ at, jobId, data }: Event, { jobs, parts, calls, faults }: Evidence): boolean {
  const task = taskOf(jobs.find(({ id }) => id === jobId) ?? { prompt: '' });
  const own = calls.filter((call) => call.task === task && call.startedAt <= at);
  const { reason, message = '' } = data;
  if (isMeantToDie(parts[task], { reason: reason as Reason, message })) return true;
  if (reason === 'provider_error')
    return own.filter(({ fault }) => ['cut', 'hang', 'silent'].some((name) => name === fault)).length >= TRIES;
  if (reason === 'crash_loop') {
    const since = Date.parse(jobs.find(({ id }) => id === jobId)?.started_at ?? '');
    const workers = new Set(faults.map(({ target }) => target).filter((target) => target.startsWith('worker')));
    return (
      [...workers].flatMap((worker) => silencesOf(worker, faults)).filter(({ from, to }) => to >= since && from <= at)
        .length >= MAX_CRASHES
    );
  }
  return (
    /ENOSPC|No space left|Out of diskspace|unable to write/i.test(message) &&
    faults.some(({ kind, from, to }) => kind === 'fill a disk' && from <= at && at <= to + AFTERMATH_MS)
  );
}

export const attemptsEarned: Check = (evidence) => {
  const failures = evidence.events.filter(({ type }) => type === 'job.retrying' || type === 'job.dead');
  const byJob = groupBy(failures, ({ jobId }) => jobId);
  return {
    figure: `failed attempts: ${tally(failures.map(({ data }) => data.reason ?? ''))}`,
    breaches: broken(
      ...failures.map(
        (event) =>
          !isEarned(event, evidence) &&
          `${event.jobId} spent an attempt on ${event.data.reason}: ${event.data.message}`,
      ),
      ...evidence.jobs.map(
        ({ id, failed_attempts }) =>
          failed_attempts > (byJob.get(id)?.length ?? 0) && `${id} counts ${failed_attempts} failed attempts`,
      ),
    ),
  };
};

function stateDue({ counts }: Batch): Batch['state'] {
  if (counts.dead > 0) return 'incomplete';
  return counts.succeeded > 0 ? 'succeeded' : 'cancelled';
}

export const statusTrue: Check = ({ jobs, batches, waits, cancels, calls, events }) => {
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
    return broken(
      (isSuccess ? job.turns !== turns : job.turns > turns) &&
        `${job.id} counts ${job.turns} turns, and was given ${turns}`,
      times !== Number(isSuccess) && `${job.id} is ${job.state}, and succeeded ${times} times`,
      cancels.some(({ jobId, isGranted }) => jobId === job.id && !isGranted && !isSuccess) &&
        `${job.id} was too late to cancel, and is ${job.state}`,
    );
  });
  const ofBatches = batches.flatMap((batch) => {
    const own = jobs.filter(({ batch_id, parent_id }) => batch_id === batch.id && !parent_id);
    return broken(
      JOB_STATES.some((state) => batch.counts[state] !== own.filter((job) => job.state === state).length) &&
        `${batch.id} miscounts its jobs`,
      batch.state !== stateDue(batch) && `${batch.id} is ${batch.state}, with ${JSON.stringify(batch.counts)}`,
    );
  });
  return {
    figure: `${waits.length} looks at queued jobs, which waited on ${[...new Set(waits.map(({ waiting_on }) => waiting_on))].join(', ')}`,
    breaches: broken(
      ...ofJobs,
      ...ofBatches,
      ...waits.map(({ id, waiting_on }) => !waiting_on && `${id} did not say what it waited on`),
    ),
  };
};
