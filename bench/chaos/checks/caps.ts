import type { Job } from '../../../src/jobs/job.ts';
import { normalizeScope } from '../../../src/jobs/scope/scope.ts';
import type { Event } from '../evidence.ts';
import type { SeenCall } from '../provider.ts';
import { CAPS, IDLE_TIMEOUT_SECONDS } from '../workload.ts';
import { type Check, groupBy, violationsOf } from './finding.ts';

/** How late the provider may notice that a caller has disconnected. */
const DISCONNECT_LAG_MS = 1000;
/** The events that do not change a job's state. */
const NON_TRANSITION_EVENTS = ['job.turn', 'job.progress'];

function peakRunning(jobs: Job[], events: Event[]): number {
  const ids = new Set(jobs.map(({ id }) => id));
  const running = new Set<string>();
  let peak = 0;
  for (const { type, jobId } of events) {
    if (!ids.has(jobId) || NON_TRANSITION_EVENTS.includes(type)) continue;
    if (type === 'job.started') peak = Math.max(peak, running.add(jobId).size);
    else running.delete(jobId);
  }
  return peak;
}

/** A frozen worker cannot disconnect, so a hung stream counts as in flight only until its idle timeout. */
function endOf({ startedAt, endedAt = Infinity, outcome, fault }: SeenCall): number {
  if (fault === 'hang' || fault === 'silent')
    return Math.min(endedAt - DISCONNECT_LAG_MS, startedAt + IDLE_TIMEOUT_SECONDS * 1000);
  return outcome === 'abandoned' ? endedAt - DISCONNECT_LAG_MS : endedAt;
}

const peakInFlight = (calls: SeenCall[]): number =>
  Math.max(
    0,
    ...calls.map(
      ({ startedAt }) => calls.filter((call) => call.startedAt <= startedAt && startedAt < endOf(call)).length,
    ),
  );

/** The smallest bucket that would have let all these calls through at the allowed rate. */
function burstOf(calls: SeenCall[]): number {
  let [level, peak, last] = [0, 0, 0];
  for (const { startedAt } of calls) {
    level = Math.max(0, level - ((startedAt - last) / 1000) * CAPS.callsPerSecond) + 1;
    [peak, last] = [Math.max(peak, level), startedAt];
  }
  return Math.ceil(peak);
}

export const checkJobCaps: Check = ({ jobs, batches, events }) => {
  const peak = peakRunning(jobs, events);
  const capped = batches.filter(({ max_concurrent }) => max_concurrent);
  const overfull = capped.filter(({ id, max_concurrent }) => {
    const own = jobs.filter(({ batch_id }) => batch_id === id);
    return peakRunning(own, events) > (max_concurrent ?? Infinity);
  });
  return {
    summary: `at most ${peak} jobs ran at once, of ${CAPS.running}; ${capped.length} batches had caps of their own`,
    violations: violationsOf(
      peak > CAPS.running && `${peak} jobs ran at once`,
      ...overfull.map(({ id }) => `${id} exceeded its cap`),
    ),
  };
};

export const checkRateLimits: Check = ({ calls }) => {
  const [inFlight, burst] = [peakInFlight(calls), burstOf(calls)];
  // Calls admitted on time can be delayed in transit, and then arrive together with later ones.
  const allowed = CAPS.callsPerSecond * CAPS.burstSeconds + CAPS.inFlight;
  return {
    summary: `at most ${inFlight} calls in flight, of ${CAPS.inFlight}; at most ${burst} ahead of the rate, of ${allowed}`,
    violations: violationsOf(
      inFlight > CAPS.inFlight && `${inFlight} calls were in flight`,
      burst > allowed && `${burst} calls came ahead of the rate`,
    ),
  };
};

export const checkScopesAndOrder: Check = ({ jobs, events }) => {
  const submitted = jobs.filter(({ parent_id }) => !parent_id);
  const claims = submitted.flatMap((job) => [
    ...(job.locks ?? []).map((lock) => ({ job, name: `the lock ${lock}` })),
    ...normalizeScope(job.scope ?? []).write.map((file) => ({ job, name: `${file} on ${job.branch}` })),
  ]);
  const contested = [...groupBy(claims, ({ name }) => name)].filter(([, claimants]) => claimants.length > 1);
  const shared = contested.filter(
    ([, claimants]) =>
      peakRunning(
        claimants.map(({ job }) => job),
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
    summary: `${contested.length} contested scopes and locks; ${links.length} dependencies`,
    violations: [
      ...shared.map(([name]) => `two jobs held ${name} at once`),
      ...early.map(({ job, key }) => `${job.id} started before "${key}" had succeeded`),
    ],
  };
};
