import type { Job } from '../../../src/jobs/job.ts';
import { normalizeScope } from '../../../src/jobs/scope/scope.ts';
import type { Event } from '../evidence.ts';
import type { SeenCall } from '../provider.ts';
import { CAPS, IDLE_TIMEOUT_SECONDS } from '../workload.ts';
import { broken, type Check, groupBy } from './finding.ts';

/** The provider hears late of a caller that has hung up. */
const HANG_UP_LAG_MS = 1000;
/** The events that do not change a job's state. */
const ASIDES = ['job.turn', 'job.progress'];

function mostRunning(jobs: Job[], events: Event[]): number {
  const ids = new Set(jobs.map(({ id }) => id));
  const running = new Set<string>();
  let most = 0;
  for (const { type, jobId } of events) {
    if (!ids.has(jobId) || ASIDES.includes(type)) continue;
    if (type === 'job.started') most = Math.max(most, running.add(jobId).size);
    else running.delete(jobId);
  }
  return most;
}

/** A frozen worker cannot hang up, so a stream that hangs counts only until it was due to be dropped. */
function endOf({ startedAt, endedAt = Infinity, outcome, fault }: SeenCall): number {
  if (fault === 'hang' || fault === 'silent')
    return Math.min(endedAt - HANG_UP_LAG_MS, startedAt + IDLE_TIMEOUT_SECONDS * 1000);
  return outcome === 'abandoned' ? endedAt - HANG_UP_LAG_MS : endedAt;
}

const mostInFlight = (calls: SeenCall[]): number =>
  Math.max(
    0,
    ...calls.map(
      ({ startedAt }) => calls.filter((call) => call.startedAt <= startedAt && startedAt < endOf(call)).length,
    ),
  );

/** The smallest bucket that would have let all these calls through at the allowed rate. */
function burstOf(calls: SeenCall[]): number {
  let [level, most, last] = [0, 0, 0];
  for (const { startedAt } of calls) {
    level = Math.max(0, level - ((startedAt - last) / 1000) * CAPS.callsPerSecond) + 1;
    [most, last] = [Math.max(most, level), startedAt];
  }
  return Math.ceil(most);
}

export const slotsHold: Check = ({ jobs, batches, events }) => {
  const most = mostRunning(jobs, events);
  const capped = batches.filter(({ max_concurrent }) => max_concurrent);
  const overfull = capped.filter(({ id, max_concurrent }) => {
    const own = jobs.filter(({ batch_id }) => batch_id === id);
    return mostRunning(own, events) > (max_concurrent ?? Infinity);
  });
  return {
    figure: `at most ${most} jobs ran at once, of ${CAPS.running}; ${capped.length} batches had caps of their own`,
    breaches: broken(
      most > CAPS.running && `${most} jobs ran at once`,
      ...overfull.map(({ id }) => `${id} passed its cap`),
    ),
  };
};

export const ratesHold: Check = ({ calls }) => {
  const [inFlight, burst] = [mostInFlight(calls), burstOf(calls)];
  // Calls that were admitted in good time can be held up on the way, and then arrive with the next ones.
  const allowed = CAPS.callsPerSecond * CAPS.burstSeconds + CAPS.inFlight;
  return {
    figure: `at most ${inFlight} calls in flight, of ${CAPS.inFlight}; at most ${burst} ahead of the rate, of ${allowed}`,
    breaches: broken(
      inFlight > CAPS.inFlight && `${inFlight} calls were in flight`,
      burst > allowed && `${burst} calls came ahead of the rate`,
    ),
  };
};

export const orderHolds: Check = ({ jobs, events }) => {
  const submitted = jobs.filter(({ parent_id }) => !parent_id);
  const claims = submitted.flatMap((job) => [
    ...(job.locks ?? []).map((lock) => ({ job, name: `the lock ${lock}` })),
    ...normalizeScope(job.scope ?? []).write.map((file) => ({ job, name: `${file} on ${job.branch}` })),
  ]);
  const contested = [...groupBy(claims, ({ name }) => name)].filter(([, rivals]) => rivals.length > 1);
  const shared = contested.filter(
    ([, rivals]) =>
      mostRunning(
        rivals.map(({ job }) => job),
        events,
      ) > 1,
  );

  const first = (type: string, id: string | undefined): number =>
    events.findIndex((event) => event.type === type && event.jobId === id);
  const links = submitted.flatMap((job) => (job.depends_on ?? []).map((key) => ({ job, key })));
  const early = links.filter(({ job, key }) => {
    const needed = submitted.find((other) => other.batch_id === job.batch_id && other.key === key);
    const [started, freed] = [first('job.started', job.id), first('job.succeeded', needed?.id)];
    return started >= 0 && (freed < 0 || started < freed);
  });
  return {
    figure: `${contested.length} contested scopes and locks; ${links.length} dependencies`,
    breaches: [
      ...shared.map(([name]) => `two jobs held ${name} at once`),
      ...early.map(({ job, key }) => `${job.id} started before "${key}" had succeeded`),
    ],
  };
};
